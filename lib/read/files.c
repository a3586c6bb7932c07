// SPDX-License-Identifier: GPL-2.0
#include "lib/read/files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/error.h"
#include "lib/read/batches.h"
#include "lib/read/depth.h"
#include "lib/read/folded.h"
#include "lib/read/jemalloc.h"
#include "lib/read/jemalloc_dump.h"
#include "lib/read/pprof.h"
#include "lib/text.h"

/* How much of a file decides its format. */
#define HEAD_BYTES (64 << 10)

/* What people mistake for a profile that we read. */
static const struct stranger {
	const char *magic;
	const char *description;
} strangers[] = {
	{ "PERFILE2", "perf.data; fold it first, with `perf script report stackcollapse`" },
	{ "\177ELF", "an ELF program or library, not a profile" },
	{ "<!DOCTYPE html>", "an HTML page; open it in a browser" },
	{ "{\n", "JSON, which kstrobe writes but does not read" },
	{ "{\"", "JSON, which kstrobe writes but does not read" },
	{ "\xff\xfe", "UTF-16 text; save it as UTF-8" },
	{ "\xfe\xff", "UTF-16 text; save it as UTF-8" },
	{ "\3757zXZ", "compressed with xz; decompress it first" },
	{ "BZh91AY", "compressed with bzip2; decompress it first" },
	{ "PK\3\4", "a zip archive; unpack it first" },
};

static const struct stranger *find_stranger(const guint8 *head, gsize size)
{
	for (gsize i = 0; i < G_N_ELEMENTS(strangers); i++) {
		gsize length = strlen(strangers[i].magic);

		if (size >= length && !memcmp(head, strangers[i].magic, length))
			return &strangers[i];
	}
	return NULL;
}

/* Names may hold nearly any byte, but every pprof file has these: an empty string's length, and the tag of a field 1.
 */
static gboolean looks_like_text(const guint8 *head, gsize size)
{
	return !memchr(head, 0x00, size) && !memchr(head, 0x08, size) && !batches_find_frame(head, size);
}

static gboolean add_whole_file(const Input *input, Profile *profile, Merger *merger, GError **error)
{
	if (refuse_deep_stacks(profile, error))
		return merger_add(merger, profile, error);
	g_prefix_error(error, "%s: ", input_name(input));
	return FALSE;
}

/* pprof has no magic number. What fails as pprof may yet be a batch file whose first bytes are damaged. */
static gboolean read_binary(Input *input, Merger *merger, GError **error)
{
	g_autoptr(GError) fault = NULL;
	gsize size;
	const guint8 *data = input_peek(input, PPROF_MAX_BYTES + 1, &size);
	Profile *profile;

	if (!input_check(input, error))
		return FALSE;

	profile = pprof_decode(data, size, &fault);
	if (profile)
		return add_whole_file(input, profile, merger, error);
	if (batches_find_frame(data, size))
		return read_framed_batches(input, merger, error);
	return error_failed(error, "%s is not kstrobe batches or folded stacks, and cannot be read as pprof: %s",
			    input_name(input), fault->message);
}

static gboolean read_file(const char *path, Merger *merger, GError **error)
{
	g_autoptr(Input) input = input_open(path, error);
	const struct stranger *stranger;
	const guint8 *head;
	Profile *profile;
	gsize size;

	if (!input)
		return FALSE;
	head = input_peek(input, HEAD_BYTES, &size);
	size = MIN(size, HEAD_BYTES);
	if (!size)
		return input_check(input, error) && error_failed(error, "%s is empty", input_name(input));

	if (batches_find_frame(head, size) == head)
		return read_framed_batches(input, merger, error);
	if (batches_look_plain(head, size))
		return read_plain_batches(input, merger, error);

	stranger = find_stranger(head, size);
	if (stranger)
		return error_failed(error, "%s is %s", input_name(input), stranger->description);
	if (!looks_like_text(head, size))
		return read_binary(input, merger, error);

	profile = jemalloc_dump_begins(head, size) ? read_jemalloc(input, error) : read_folded(input, error);
	return profile && add_whole_file(input, profile, merger, error);
}

/* A daemon may be writing there: its newest file can still be empty, and its oldest can go at any moment. */
static gboolean holds_nothing(const char *path)
{
	struct stat status;

	return stat(path, &status) ? errno == ENOENT : !status.st_size;
}

static gboolean is_older(const char *path, gint64 unix_ns)
{
	struct stat status;

	return unix_ns && !stat(path, &status) && status.st_mtime < unix_ns / 1000000000;
}

static gboolean read_folder(const char *folder, gint64 since_unix_ns, Merger *merger, GError **error)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
	g_autoptr(GError) last_fault = NULL;
	gboolean found = FALSE;
	const char *name;

	if (!listing)
		return FALSE;
	while ((name = g_dir_read_name(listing)))
		if (g_str_has_suffix(name, BATCH_FILE_SUFFIX))
			g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
	g_ptr_array_sort(paths, text_compare_pointers);

	for (guint i = 0; i < paths->len; i++) {
		g_autoptr(GError) fault = NULL;

		if (is_older(paths->pdata[i], since_unix_ns))
			continue;
		if (read_file(paths->pdata[i], merger, &fault)) {
			found = TRUE;
		} else if (!holds_nothing(paths->pdata[i])) {
			merger_warn(merger, "warning: %s", fault->message);
			g_clear_error(&last_fault);
			last_fault = g_steal_pointer(&fault);
		}
	}

	if (found || since_unix_ns)
		return TRUE;
	if (last_fault)
		return error_failed(error, "no file in the folder %s can be read: %s", folder, last_fault->message);
	return error_failed(error, "%s is a folder, and no *%s file in it holds a batch", folder, BATCH_FILE_SUFFIX);
}

Profile *read_files(const char *const *paths, GError **error)
{
	return read_files_with(paths, (struct file_reading){}, error);
}

Profile *read_files_with(const char *const *paths, struct file_reading reading, GError **error)
{
	g_autoptr(Merger) merger = merger_create();

	merger_set_hook(merger, reading.hook, reading.data);
	if (reading.since_unix_ns)
		merger_expect_repeats(merger);
	for (const char *const *path = paths; *path; path++) {
		gboolean is_folder = !g_str_equal(*path, "-") && g_file_test(*path, G_FILE_TEST_IS_DIR);

		if (reading.begin)
			reading.begin(*path, reading.data);
		if (is_folder ? !read_folder(*path, reading.since_unix_ns, merger, error)
			      : !reading.since_unix_ns && !read_file(*path, merger, error))
			return NULL;
	}
	return merger_finish(merger, error);
}

gboolean file_can_be_read_once(const char *path)
{
	struct stat status;

	return g_str_equal(path, "-") || (!stat(path, &status) && S_ISFIFO(status.st_mode));
}
