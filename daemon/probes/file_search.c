// SPDX-License-Identifier: GPL-2.0
#include "daemon/probes/file_search.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/maps/file_open.h"
#include "daemon/maps/procfs.h"
#include "daemon/probes/wildcard.h"
#include "daemon/symbolize/elf_layout.h"
#include "daemon/symbolize/regular_file.h"
#include "uapi/kstrobe.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define LIBRARY_FOLDERS \
	"/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib"
#define CACHE_MAGIC	"glibc-ld.so.cache1.1"
#define MAX_CACHE_BYTES (16 << 20)

/* Of /etc/ld.so.cache. An entry's strings are offsets in the file. */
struct cache_header {
	char magic[sizeof(CACHE_MAGIC) - 1];
	guint32 count, unused[6];
};

struct cache_entry {
	guint32 flags, name, path, unused[3];
};

/* Whose files are looked for. */
struct view {
	pid_t pid;
	int root;
	guint machine; /* of a library */
};

static guint machine_of(const struct elf_layout *layout)
{
#ifdef __x86_64__
	if (layout->header.e_machine == EM_386)
		return KSTROBE_MACHINE_X86_32;
	return layout->header.e_machine == EM_X86_64 && layout->word_bytes == 8 ? KSTROBE_MACHINE_X86_64 : 0;
#else
	return layout->header.e_machine == EM_AARCH64 ? KSTROBE_MACHINE_ARM64 : 0;
#endif
}

/* Takes @fd, which may be -1. */
static ProbedFile *adopt(const char *path, int fd)
{
	g_autoptr(ProbedFile) file = fd < 0 ? NULL : probed_file_create(path, fd);
	struct elf_layout layout;

	if (!file || !elf_layout_read(fd, &layout))
		return NULL;
	file->machine = machine_of(&layout);
	return file->machine ? g_steal_pointer(&file) : NULL;
}

static ProbedFile *open_in(const struct view *view, const char *path)
{
	struct stat status;

	return adopt(path, regular_file_open_in(*path == '/' ? view->root : AT_FDCWD, path, &status));
}

static ProbedFile *open_library(const struct view *view, const char *path)
{
	g_autoptr(ProbedFile) file = open_in(view, path);

	return file && (view->machine ? file->machine == view->machine : file->machine != KSTROBE_MACHINE_X86_32)
		       ? g_steal_pointer(&file)
		       : NULL;
}

/* libc names libc.so.6 and libc-2.31.so, but neither libcrypt.so.1 nor libc-client.so. */
static gboolean names_library(const char *name, const char *file_name)
{
	const char *rest = g_str_has_prefix(file_name, name) ? file_name + strlen(name) : NULL;

	return rest &&
	       (!*rest || *rest == '.' || (*rest == '-' && g_ascii_isxdigit(rest[1]) && strpbrk(rest, "0123456789")));
}

static ProbedFile *search_folders(const struct view *view, const char *list, const char *name)
{
	g_auto(GStrv) folders = g_strsplit(list ?: "", ":", -1);
	ProbedFile *file = NULL;

	for (char **folder = folders; !file && *folder; folder++) {
		g_autofree char *seen = view->pid ? g_strdup_printf("/proc/%d/root%s", view->pid, *folder) : NULL;
		g_autofree char *exact = g_build_filename(**folder ? *folder : ".", name, NULL);
		g_autoptr(GDir) listing = strstr(name, ".so.") ? NULL : g_dir_open(seen ?: *folder, 0, NULL);

		file = open_library(view, exact);
		for (const char *each; !file && listing && (each = g_dir_read_name(listing));) {
			g_autofree char *path = g_build_filename(*folder, each, NULL);

			file = names_library(name, each) ? open_library(view, path) : NULL;
		}
	}
	return file;
}

static ProbedFile *search_cache(const struct view *view, const char *name)
{
	struct stat status;
	int fd = regular_file_open_in(view->root, "/etc/ld.so.cache", &status);
	gsize size = fd < 0 ? 0 : MIN(status.st_size, MAX_CACHE_BYTES);
	g_autofree struct cache_header *header = g_malloc0(size + sizeof(*header));
	const struct cache_entry *entries = (const struct cache_entry *)(header + 1);
	const char *strings = (const char *)header;
	ProbedFile *file = NULL;

	if (fd < 0)
		return NULL;
	if (pread(fd, header, size, 0) < 0 || memcmp(header->magic, CACHE_MAGIC, sizeof(header->magic)) != 0)
		size = 0;
	close(fd);

	for (gsize i = 0; !file && i < MIN(header->count, size / sizeof(*entries)); i++)
		if (entries[i].name < size && entries[i].path < size && names_library(name, strings + entries[i].name))
			file = open_library(view, strings + entries[i].path);
	return file;
}

static ProbedFile *search_library(const struct view *view, const char *name, const char *run_path)
{
	return search_folders(view, view->pid ? NULL : g_getenv("LD_LIBRARY_PATH"), name)
		       ?: search_folders(view, run_path, name)
		       ?: search_cache(view, name) ?: search_folders(view, LIBRARY_FOLDERS, name);
}

static ProbedFile *search_program(const struct view *view, const char *name)
{
	g_auto(GStrv) folders = g_strsplit((view->pid ? NULL : g_getenv("PATH")) ?: DEFAULT_PATH, ":", -1);
	ProbedFile *file = NULL;

	for (char **folder = folders; !file && *folder; folder++) {
		g_autofree char *path = g_build_filename(*folder, name, NULL);

		file = open_in(view, path);
	}
	return file;
}

static void add_if_found(GPtrArray *files, ProbedFile *file)
{
	if (file)
		g_ptr_array_add(files, file);
}

static void search_paths(const struct view *view, const char *pattern, GPtrArray *files)
{
	g_autofree char *root =
		view->pid && *pattern == '/' ? g_strdup_printf("/proc/%d/root", view->pid) : g_strdup("");
	g_autofree char *whole = g_strconcat(root, pattern, NULL);
	glob_t found = {};

	if (wildcard_is_plain(pattern))
		add_if_found(files, open_in(view, pattern));
	else if (!glob(whole, 0, NULL, &found))
		for (gsize i = 0; i < found.gl_pathc; i++)
			add_if_found(files, open_in(view, found.gl_pathv[i] + strlen(root)));
	globfree(&found);
}

static void search_mappings(pid_t pid, const char *name, const char *library, GPtrArray *files)
{
	g_autoptr(AddressSpace) space = procfs_read_address_space(pid);
	const struct file_witnesses witnesses = { .tasks = { pid } };

	for (guint i = space ? space->count : 0; i-- > 0;) {
		const MappedFile *file = space->mappings[i].file;
		g_autofree char *path = g_strndup(
			file->path,
			strlen(file->path) - (g_str_has_suffix(file->path, PATH_DELETED) ? strlen(PATH_DELETED) : 0));

		if (file->inode && (wildcard_match(name, strchr(name, '/') ? path : basename(path)) ||
				    names_library(library, basename(path))))
			add_if_found(files, adopt(path, file_open(file, &witnesses)));
	}
}

int file_search_open_root(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/root", pid);

	return pid ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
}

GPtrArray *file_search(pid_t pid, const char *name)
{
	GPtrArray *files = g_ptr_array_new_with_free_func((GDestroyNotify)probed_file_unref);
	g_autofree char *library = g_strconcat(g_str_has_prefix(name, "lib") ? "" : "lib", name, NULL);
	struct view view = { .pid = pid, .root = AT_FDCWD };

	if (pid)
		search_mappings(pid, name, library, files);
	if (files->len || (pid && (view.root = file_search_open_root(pid)) < 0))
		return files;

	if (strchr(name, '/'))
		search_paths(&view, name, files);
	else if (*name)
		add_if_found(files, search_program(&view, name) ?: search_library(&view, library, NULL));
	if (pid)
		close(view.root);
	return files;
}

ProbedFile *file_search_beside(pid_t pid, const ProbedFile *neighbour, const char *name)
{
	g_autofree char *folder = g_path_get_dirname(neighbour->path), *path = g_build_filename(folder, name, NULL);
	g_autoptr(GPtrArray) files = file_search(pid, path);

	return files->len ? probed_file_ref(files->pdata[0]) : NULL;
}

/* The interpreter in a script's first line, or the program that env would run there. NULL if it is no script. */
static char *read_interpreter(const char *path)
{
	struct stat status;
	char line[256] = "", *rest = line + 2, *word;
	int fd = regular_file_open(path, &status);
	gboolean is_script = fd >= 0 && pread(fd, line, sizeof(line) - 1, 0) > 2 && g_str_has_prefix(line, "#!");

	if (fd >= 0)
		close(fd);
	line[strcspn(line, "\r\n")] = '\0';
	while (is_script && (word = strsep(&rest, " \t")))
		if (*word && *word != '-' && !strchr(word, '=') && !g_str_equal(basename(word), "env"))
			return g_find_program_in_path(word);
	return NULL;
}

ProbedFile *file_search_command(const char *command)
{
	g_autofree char *path = g_find_program_in_path(command);
	g_autofree char *interpreter = path ? read_interpreter(path) : NULL;
	g_autofree char *real = path ? realpath(interpreter ?: path, NULL) : NULL;

	return real ? open_in(&(struct view){ .root = AT_FDCWD }, real) : NULL;
}

ProbedFile *file_search_needed(const ProbedFile *user, const char *name, const char *run_path)
{
	const struct view view = { .root = AT_FDCWD, .machine = user->machine };
	g_autofree char *origin = g_path_get_dirname(user->path);
	g_autoptr(GString) folders = g_string_new(run_path);

	g_string_replace(folders, "${ORIGIN}", origin, 0);
	g_string_replace(folders, "$ORIGIN", origin, 0);
	return strchr(name, '/') ? open_library(&view, name) : search_library(&view, name, folders->str);
}
