// SPDX-License-Identifier: GPL-2.0
#include "daemon/maps/procfs.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/capture/clock.h"
#include "daemon/maps/image.h"

enum {
	STAT_STATE = 0,
	STAT_PARENT = 1,
	STAT_FLAGS = 6,
	STAT_THREADS = 17,
	STAT_STARTED = 19
};

/* The kernel's PF_KTHREAD. */
#define FLAG_KERNEL_THREAD 0x200000

gboolean procfs_is_ours(void)
{
	static gsize answer;

	if (g_once_init_enter(&answer)) {
		g_autofree char *self = g_file_read_link("/proc/self", NULL);

		g_once_init_leave(&answer, 1 + (self && g_ascii_strtoll(self, NULL, 10) == getpid()));
	}
	return answer == 2;
}

char *procfs_read(pid_t tid, const char *name, gsize *size)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, name);
	char *text;

	return procfs_is_ours() && g_file_get_contents(path, &text, size, NULL) ? text : NULL;
}

static void list_numbers(const char *folder, GArray *numbers)
{
	g_autoptr(GDir) listing = procfs_is_ours() ? g_dir_open(folder, 0, NULL) : NULL;
	const char *name;

	while (listing && (name = g_dir_read_name(listing))) {
		pid_t number = (pid_t)g_ascii_strtoll(name, NULL, 10);

		if (number > 0)
			g_array_append_val(numbers, number);
	}
}

void procfs_list_processes(GArray *pids)
{
	list_numbers("/proc", pids);
}

void procfs_list_threads(pid_t pid, GArray *tids)
{
	g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);

	list_numbers(folder, tids);
}

/* The fields of /proc/PID/stat from the state on. The name before them may hold anything. */
static GStrv read_stat(pid_t pid)
{
	g_autofree char *stat = procfs_read(pid, "stat", NULL);
	const char *end_of_name = stat ? g_strrstr(stat, ") ") : NULL;
	g_auto(GStrv) fields = end_of_name ? g_strsplit(end_of_name + 2, " ", -1) : NULL;

	return fields && g_strv_length(fields) > STAT_STARTED ? g_steal_pointer(&fields) : NULL;
}

static pid_t read_parent(pid_t pid)
{
	g_auto(GStrv) fields = read_stat(pid);

	return fields ? (pid_t)g_ascii_strtoll(fields[STAT_PARENT], NULL, 10) : 0;
}

char *procfs_executable(pid_t tid)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", tid);
	char *path = procfs_is_ours() ? g_file_read_link(link, NULL) : NULL;
	g_auto(GStrv) fields = path ? NULL : read_stat(tid);

	if (fields && g_ascii_strtoull(fields[STAT_FLAGS], NULL, 10) & FLAG_KERNEL_THREAD)
		return g_strdup(EXECUTABLE_KERNEL);
	return path;
}

guint64 procfs_started_ns(pid_t pid)
{
	g_auto(GStrv) fields = read_stat(pid);
	guint64 now_ns = clock_now_ns(), age_ns;
	struct timespec uptime;

	if (!fields)
		return 0;

	/* That clock also counts the time for which the machine was suspended. */
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	age_ns = uptime.tv_sec * NS_PER_SECOND + uptime.tv_nsec -
		 g_ascii_strtoull(fields[STAT_STARTED], NULL, 10) * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
	return now_ns - MIN(age_ns, now_ns - 1);
}

guint64 procfs_cgroup_id(pid_t pid)
{
	g_autofree char *text = procfs_read(pid, "cgroup", NULL), *folder = NULL;
	/* cgroup2's line is the last. */
	char *line = text ? strstr(text, "0::/") : NULL;
	struct stat status;

	folder = line ? g_strconcat("/sys/fs/cgroup", g_strchomp(line + strlen("0::")), NULL) : NULL;
	return folder && !stat(folder, &status) ? status.st_ino : 0;
}

gboolean procfs_has_ended(pid_t pid)
{
	g_auto(GStrv) fields = read_stat(pid);

	if (fields)
		return g_str_equal(fields[STAT_STATE], "Z") && g_str_equal(fields[STAT_THREADS], "1");
	return kill(pid, 0) && errno == ESRCH;
}

static gboolean descends_from(pid_t pid, GHashTable *roots, GHashTable *parents)
{
	/* Bounded, since ids that were used again while we read could make a circle. */
	for (guint steps = g_hash_table_size(parents); pid && steps; steps--) {
		if (g_hash_table_contains(roots, GINT_TO_POINTER(pid)))
			return TRUE;
		pid = GPOINTER_TO_INT(g_hash_table_lookup(parents, GINT_TO_POINTER(pid)));
	}
	return FALSE;
}

void procfs_list_family(const GArray *pids, GArray *family)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(pid_t));
	g_autoptr(GHashTable) roots = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);

	if (!pids->len)
		return;
	for (guint i = 0; i < pids->len; i++)
		g_hash_table_add(roots, GINT_TO_POINTER(g_array_index(pids, pid_t, i)));
	procfs_list_processes(all);
	for (guint i = 0; i < all->len; i++)
		g_hash_table_insert(parents, GINT_TO_POINTER(g_array_index(all, pid_t, i)),
				    GINT_TO_POINTER(read_parent(g_array_index(all, pid_t, i))));

	for (guint i = 0; i < all->len; i++)
		if (descends_from(g_array_index(all, pid_t, i), roots, parents))
			g_array_append_val(family, g_array_index(all, pid_t, i));
}

void procfs_list_family_threads(const GArray *pids, GArray *tids)
{
	g_autoptr(GArray) family = g_array_new(FALSE, FALSE, sizeof(pid_t));

	procfs_list_family(pids, family);
	for (guint i = 0; i < family->len; i++)
		procfs_list_threads(g_array_index(family, pid_t, i), tids);
	if (!tids->len)
		g_array_append_vals(tids, pids->data, pids->len);
}

AddressSpace *procfs_read_address_space(pid_t tid)
{
	g_autofree char *text = procfs_read(tid, "maps", NULL);
	struct mapping_report report = { .time_ns = clock_now_ns() };
	AddressSpace *space;
	char *line;

	if (!text || !*text)
		return NULL;

	/* From the last line to the first, so that each mapping goes at the end. */
	space = address_space_create();
	line = text + strlen(text) - 1;
	while (line) {
		*line = '\0';
		line = memrchr(text, '\n', line - text);
		if (maps_line_parse(line ? line + 1 : text, TRUE, &report))
			address_space_map(&space, &report);
	}
	return space;
}

/* We may have thousands of indexes mapped. A page at a low address is listed before them, and we read no further. */
gboolean procfs_maps_alike(int fd, const MappedFile *file)
{
	void *page = mmap(GSIZE_TO_POINTER(1U << 20), 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	g_autofree char *start = g_strdup_printf("%08" G_GSIZE_MODIFIER "x-", GPOINTER_TO_SIZE(page));
	g_autofree char *line = NULL;
	struct mapping_report report;
	gboolean is_found = FALSE;
	gsize room = 0;
	FILE *maps;

	if (page == MAP_FAILED)
		return FALSE;
	maps = fopen("/proc/self/maps", "re");
	while (maps && !is_found && getline(&line, &room, maps) > 0)
		is_found = g_str_has_prefix(line, start);
	if (maps)
		fclose(maps);
	munmap(page, 1);
	return is_found && maps_line_parse(g_strchomp(line), FALSE, &report) && report.device == file->device &&
	       report.inode == file->inode;
}

char *procfs_thread_name(pid_t tid)
{
	g_autofree char *line = procfs_read(tid, "comm", NULL);

	return line && *line ? g_strndup(line, strlen(line) - 1) : g_strdup("");
}
