// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/symbolizer.h"

#include "daemon/symbolize/elf_symbols.h"

#define MAX_FILES 4096
#define MAX_BYTES ((gsize)512 << 20)

struct known_file {
	struct identity identity;
	ElfSymbols *symbols;
	GList use; /* in the symbolizer's queue */
};

struct symbolizer {
	GMutex lock;	   /* guards all of it, and is never held during I/O */
	GHashTable *files; /* by file id */
	GQueue uses;	   /* the latest first */
	gsize bytes;
};

static void destroy_file(void *data)
{
	struct known_file *file = data;

	elf_symbols_destroy(file->symbols);
	g_free(file);
}

Symbolizer *symbolizer_create(void)
{
	Symbolizer *symbolizer = g_atomic_rc_box_new0(Symbolizer);

	g_mutex_init(&symbolizer->lock);
	symbolizer->files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, destroy_file);
	return symbolizer;
}

Symbolizer *symbolizer_ref(Symbolizer *symbolizer)
{
	return g_atomic_rc_box_acquire(symbolizer);
}

static void clear_symbolizer(void *data)
{
	Symbolizer *symbolizer = data;

	g_hash_table_unref(symbolizer->files);
	g_mutex_clear(&symbolizer->lock);
}

void symbolizer_unref(Symbolizer *symbolizer)
{
	g_atomic_rc_box_release_full(symbolizer, clear_symbolizer);
}

gboolean symbolizer_keep_file(Symbolizer *symbolizer, const struct identity *identity)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&symbolizer->lock);
	struct known_file *file = g_hash_table_lookup(symbolizer->files, identity->file_id);

	if (!file)
		return FALSE;
	g_queue_unlink(&symbolizer->uses, &file->use);
	g_queue_push_head_link(&symbolizer->uses, &file->use);
	return TRUE;
}

static void insert_file(Symbolizer *symbolizer, struct known_file *file)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&symbolizer->lock);

	if (g_hash_table_contains(symbolizer->files, file->identity.file_id)) {
		destroy_file(file);
		return;
	}

	symbolizer->bytes += elf_symbols_bytes(file->symbols);
	while (symbolizer->uses.length && (symbolizer->uses.length >= MAX_FILES || symbolizer->bytes > MAX_BYTES)) {
		const struct known_file *oldest = g_queue_pop_tail_link(&symbolizer->uses)->data;

		symbolizer->bytes -= elf_symbols_bytes(oldest->symbols);
		g_hash_table_remove(symbolizer->files, oldest->identity.file_id);
	}
	g_hash_table_insert(symbolizer->files, file->identity.file_id, file);
	g_queue_push_head_link(&symbolizer->uses, &file->use);
}

void symbolizer_add_file(Symbolizer *symbolizer, const struct identity *identity, int fd)
{
	struct known_file *file;

	if (symbolizer_keep_file(symbolizer, identity))
		return;
	file = g_new(struct known_file, 1);
	*file = (struct known_file){ *identity, elf_symbols_read(fd), { .data = file } };
	insert_file(symbolizer, file);
}

static guint32 name_in_file(Symbolizer *symbolizer, Profile *profile, const char *file_id, guint64 offset)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&symbolizer->lock);
	const struct known_file *file = g_hash_table_lookup(symbolizer->files, file_id);
	const char *name = file ? elf_symbols_find(file->symbols, offset) : NULL;

	return name ? profile_add_named_line(profile, name) : 0;
}

static guint32 name_location(Symbolizer *symbolizer, KernelSymbols *kernel, Profile *profile,
			     const struct location *location)
{
	const struct binary *binary = profile_binary(profile, location->binary);
	const char *name;

	if (location->kind != FRAME_KERNEL)
		return name_in_file(symbolizer, profile, profile_string(profile, binary->file_id), location->offset);
	name = kernel_symbols_find(kernel, profile_string(profile, binary->path),
				   profile_string(profile, binary->build_id), location->offset);
	return name ? profile_add_named_line(profile, name) : 0;
}

void symbolizer_name(Symbolizer *symbolizer, KernelSymbols *kernel, Profile *profile)
{
	g_autoptr(Intern) unnamed = g_steal_pointer(&profile->locations);

	/* Distinct locations stay distinct, so adding them in order gives each its old id. */
	profile->locations = intern_create();
	for (guint32 id = 1; id <= intern_count(unnamed); id++) {
		struct location location = *(const struct location *)intern_key(unnamed, id, NULL);

		if (!location.line && location.binary)
			location.line = name_location(symbolizer, kernel, profile, &location);
		profile_add_location(profile, location);
	}
}
