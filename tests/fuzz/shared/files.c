// SPDX-License-Identifier: GPL-2.0
#include "tests/fuzz/shared/files.h"

#include <fcntl.h>
#include <unistd.h>

#include "daemon/maps/procfs.h"

static EhFrame *rules;
static guint64 code_offset;
static GQueue sought;

static void read_own_program(void)
{
	g_autoptr(AddressSpace) space = procfs_read_address_space(getpid());
	const struct mapping *mapping = address_space_find(space, (guintptr)eh_frame_read);
	int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);

	code_offset = (guintptr)eh_frame_read - mapping->start + mapping->offset;
	rules = eh_frame_read(fd);
	g_assert_nonnull(rules);
	close(fd);
}

guint64 fuzz_files_code_offset(void)
{
	if (!rules)
		read_own_program();
	return code_offset;
}

static void end_search(MappedFile *file)
{
	if (file->state != FILE_SOUGHT)
		return;
	file->settled = TRUE;
	file->state = file->inode == FUZZ_FOUND_INODE ? FILE_FOUND : FILE_MISSING;
	if (file->state == FILE_FOUND) {
		file->identity = (struct identity){ .build_id = "b1d0", .file_id = "f11e" };
		file->rules = eh_frame_ref(rules);
	}
}

void fuzz_files_end_searches(void)
{
	for (MappedFile *file; (file = g_queue_pop_head(&sought)); mapped_file_unref(file))
		end_search(file);
}

FileFinder *file_finder_create(FileMemory *memory G_GNUC_UNUSED, Symbolizer *symbolizer G_GNUC_UNUSED,
			       gboolean reads_rules G_GNUC_UNUSED)
{
	return (FileFinder *)&sought;
}

void file_finder_destroy(FileFinder *finder G_GNUC_UNUSED)
{
	fuzz_files_end_searches();
}

void file_finder_use_programs(FileFinder *finder G_GNUC_UNUSED, Programs *programs G_GNUC_UNUSED)
{
}

Programs *file_finder_programs(const FileFinder *finder G_GNUC_UNUSED)
{
	return NULL;
}

gboolean file_finder_request(FileFinder *finder G_GNUC_UNUSED, MappedFile *file,
			     const struct process *process G_GNUC_UNUSED,
			     const struct kstrobe_sample *sample G_GNUC_UNUSED)
{
	if (file->state != FILE_NEW && file->state != FILE_MISSING)
		return FALSE;
	file->state = FILE_SOUGHT;
	g_queue_push_tail(&sought, mapped_file_ref(file));
	return TRUE;
}

gboolean file_finder_await(FileFinder *finder G_GNUC_UNUSED, MappedFile *file, struct identity *identity)
{
	end_search(file);
	*identity = file->identity;
	return file->state == FILE_FOUND;
}
