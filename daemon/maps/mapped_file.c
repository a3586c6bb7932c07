// SPDX-License-Identifier: GPL-2.0
#include "daemon/maps/mapped_file.h"

#include <string.h>

/* Memory with no file has many names, some with an inode behind them. */
static gboolean is_anonymous(const struct mapping_report *report)
{
	const char *path = report->path;

	if (!report->inode)
		return !g_str_has_prefix(path, "[v");

	/* No loader shares what it maps. This is the second view of memory that a compiler writes, such as a memfd. */
	if (report->is_shared && g_str_has_suffix(path, PATH_DELETED))
		return TRUE;
	return g_str_equal(path, "/dev/zero" PATH_DELETED) || g_str_equal(path, "/anon_hugepage" PATH_DELETED);
}

MappedFile *mapped_file_create(const struct mapping_report *report)
{
	gboolean anonymous = is_anonymous(report);
	const char *path = anonymous ? PATH_ANONYMOUS : report->path;
	gsize length = strlen(path) - (g_str_has_suffix(path, PATH_DELETED) ? strlen(PATH_DELETED) : 0);
	MappedFile *file = g_atomic_rc_box_alloc0(sizeof(*file) + length + 1);

	file->start = report->start;
	file->end = report->end;
	file->offset = report->offset;
	file->device = report->device;
	file->inode = anonymous ? 0 : report->inode;
	file->mapped_ns = report->time_ns;
	file->state = file->inode || g_str_equal(path, PATH_VDSO) ? FILE_NEW : FILE_NONE;
	file->settled = file->state == FILE_NONE;
	memcpy(file->path, path, length);
	return file;
}

MappedFile *mapped_file_ref(MappedFile *file)
{
	return g_atomic_rc_box_acquire(file);
}

static void clear_file(void *data)
{
	MappedFile *file = data;

	g_clear_pointer(&file->rules, eh_frame_unref);
	g_free(file->python);
	g_free(file->labels);
	g_bytes_unref(file->code);
}

void mapped_file_unref(MappedFile *file)
{
	g_atomic_rc_box_release_full(file, clear_file);
}

gboolean mapped_file_is_c_library(const MappedFile *file)
{
	const char *name = strrchr(file->path, '/') ?: "";

	return g_str_has_prefix(name, "/libc.so") || g_str_has_prefix(name, "/libc-") || g_str_has_prefix(name, "/ld-");
}
