// SPDX-License-Identifier: GPL-2.0
#include "daemon/maps/file_memory.h"

#include <string.h>
#include <sys/stat.h>

#include "lib/intern.h"

#define MAX_KNOWN_FILES 8192
/* Of rules that are kept for processes to come. Those of files that are mapped now stay in any case. */
#define MAX_KEPT_RULES_BYTES ((gsize)16 << 20)

/* It changes whenever the content can have. Some file systems show mappings other numbers than stat(). */
struct file_version {
	guint64 mapped_device, mapped_inode;
	guint64 device, inode, size;
	struct timespec modified, changed;
};

struct known_rules {
	EhFrame *rules;
	gboolean is_python;
};

struct file_memory {
	GMutex lock;
	Intern *versions;
	GArray *identities; /* by version id - 1 */
	GHashTable *rules;  /* struct known_rules by file id */
	gsize rules_bytes;
};

static void destroy_known_rules(void *data)
{
	g_autofree struct known_rules *known = data;

	eh_frame_unref(known->rules);
}

FileMemory *file_memory_create(void)
{
	FileMemory *memory = g_atomic_rc_box_new0(FileMemory);

	g_mutex_init(&memory->lock);
	memory->versions = intern_create();
	memory->identities = g_array_new(FALSE, FALSE, sizeof(struct identity));
	memory->rules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_known_rules);
	return memory;
}

FileMemory *file_memory_ref(FileMemory *memory)
{
	return g_atomic_rc_box_acquire(memory);
}

static void clear_memory(void *data)
{
	FileMemory *memory = data;

	intern_destroy(memory->versions);
	g_array_unref(memory->identities);
	g_hash_table_unref(memory->rules);
	g_mutex_clear(&memory->lock);
}

void file_memory_unref(FileMemory *memory)
{
	g_atomic_rc_box_release_full(memory, clear_memory);
}

static gboolean recall(FileMemory *memory, const struct file_version *version, struct identity *identity)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
	guint32 id = intern_find(memory->versions, version, sizeof(*version));

	if (id)
		*identity = g_array_index(memory->identities, struct identity, id - 1);
	return id != 0;
}

static void remember(FileMemory *memory, const struct file_version *version, const struct identity *identity)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);

	if (memory->identities->len == MAX_KNOWN_FILES) {
		intern_destroy(memory->versions);
		memory->versions = intern_create();
		g_array_set_size(memory->identities, 0);
	}
	if (intern_add(memory->versions, version, sizeof(*version)) > memory->identities->len)
		g_array_append_vals(memory->identities, identity, 1);
}

static struct file_version version_of(const MappedFile *file, const struct stat *status)
{
	return (struct file_version){ file->device,    file->inode,	status->st_dev, status->st_ino,
				      status->st_size, status->st_mtim, status->st_ctim };
}

static gboolean read_version(const MappedFile *file, int fd, struct file_version *version)
{
	struct stat status;

	if (fstat(fd, &status))
		return FALSE;
	*version = version_of(file, &status);
	return TRUE;
}

gboolean file_memory_recall(FileMemory *memory, const MappedFile *file, const struct stat *status,
			    struct identity *identity)
{
	struct file_version version = version_of(file, status);

	return recall(memory, &version, identity);
}

gboolean file_memory_identify(FileMemory *memory, const MappedFile *file, int fd, struct identity *identity)
{
	struct file_version version, after;

	if (!read_version(file, fd, &version))
		return FALSE;
	if (recall(memory, &version, identity))
		return TRUE;

	/* Deleting it meanwhile is harmless, and writing to it is not. */
	if (!identity_read(fd, identity) || !read_version(file, fd, &after) ||
	    memcmp(&version, &after, offsetof(struct file_version, changed)) != 0)
		return FALSE;
	remember(memory, &version, identity);
	return TRUE;
}

EhFrame *file_memory_recall_rules(FileMemory *memory, const struct identity *identity, gboolean *is_python)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
	const struct known_rules *known = g_hash_table_lookup(memory->rules, identity->file_id);

	*is_python = known && known->is_python;
	return known ? eh_frame_ref(known->rules) : NULL;
}

/* Returns a reference to the rules that are kept under @file_id, which are @offered if there were none. */
static EhFrame *share_rules(FileMemory *memory, const char *file_id, struct known_rules offered)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
	const struct known_rules *known = g_hash_table_lookup(memory->rules, file_id);

	if (known)
		return eh_frame_ref(known->rules);
	if (memory->rules_bytes > MAX_KEPT_RULES_BYTES || g_hash_table_size(memory->rules) == MAX_KNOWN_FILES) {
		g_hash_table_remove_all(memory->rules);
		memory->rules_bytes = 0;
	}
	eh_frame_ref(offered.rules);
	g_hash_table_insert(memory->rules, g_strdup(file_id), g_memdup2(&offered, sizeof(offered)));
	memory->rules_bytes += eh_frame_bytes(offered.rules);
	return eh_frame_ref(offered.rules);
}

EhFrame *file_memory_read_rules(FileMemory *memory, const struct identity *identity, int fd, gboolean is_python)
{
	g_autoptr(EhFrame) rules = eh_frame_read(fd);

	return rules ? share_rules(memory, identity->file_id, (struct known_rules){ rules, is_python }) : NULL;
}
