// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel announces a module's end before it frees its memory, so while the socket is silent the list that we have
 * holds. The announcements carry no time. The stretch between two looks that differ is therefore an era of its own,
 * with only those modules whose addresses cannot have been another's.
 *
 * A module's arrival is announced only once it has initialised, and never if that fails. But it has its folder in
 * /sys/module before it runs, and the links of /sys/module count those. That is far cheaper to ask than the list.
 *
 * The looking thread alone writes. It takes the lock to change the eras, and other threads take it to read them.
 */
#include "daemon/symbolize/module_history.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/capture/clock.h"

#define MAX_ERAS 256
/* How long the list is believed without a sign of change. There is none when kptr_restrict is set. */
#define STEADY_NS    (60 * NS_PER_SECOND)
#define IN_DOUBT_NS  NS_PER_SECOND /* while a module is in transit, or without /sys */
#define KERNEL_GROUP 1

struct era {
	guint64 start_ns;
	GArray *modules;
};

/* What happened between two looks. */
struct changes {
	GHashTable *names;   /* of modules that came or went */
	GHashTable *removed; /* of those, the ones that went */
	gboolean has_arrival;
	gboolean is_partial; /* announcements were lost */
};

struct module_history {
	char *proc, *sys;
	int events;
	int folder; /* /sys/module, or -1 */
	nlink_t folder_links;
	KernelSymbols *symbols;
	gboolean is_needed; /* a sample has had kernel frames */
	guint64 looked_ns, read_again_ns;
	struct changes changes; /* empty between looks */

	GMutex lock;
	guint32 latest;
	struct era eras[MAX_ERAS]; /* by number, modulo the size */
};

int module_history_subscribe(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_GROUP };
	int events = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT);

	if (events < 0 || !bind(events, (struct sockaddr *)&address, sizeof(address)))
		return events;
	close(events);
	return -1;
}

static void begin_era(ModuleHistory *history, guint64 start_ns, GArray *modules)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&history->lock);
	struct era *era = &history->eras[++history->latest % MAX_ERAS];

	g_clear_pointer(&era->modules, g_array_unref);
	*era = (struct era){ start_ns, modules };
}

ModuleHistory *module_history_create(const char *proc, const char *sys, int events, KernelSymbols *symbols)
{
	ModuleHistory *history = g_new0(ModuleHistory, 1);
	g_autofree char *folder = g_build_filename(sys, "module", NULL);

	history->proc = g_strdup(proc);
	history->sys = g_strdup(sys);
	history->events = events;
	history->folder = open(folder, O_PATH | O_CLOEXEC);
	history->symbols = symbols;
	history->changes.names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	history->changes.removed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_mutex_init(&history->lock);
	begin_era(history, 0, kernel_modules_read(proc, sys, NULL));
	return history;
}

void module_history_destroy(ModuleHistory *history)
{
	for (guint i = 0; i < MAX_ERAS; i++)
		g_clear_pointer(&history->eras[i].modules, g_array_unref);
	if (history->events >= 0)
		close(history->events);
	if (history->folder >= 0)
		close(history->folder);
	g_hash_table_unref(history->changes.names);
	g_hash_table_unref(history->changes.removed);
	g_mutex_clear(&history->lock);
	g_free(history->proc);
	g_free(history->sys);
	g_free(history);
}

static void note_change(struct changes *changes, const char *name, gboolean went)
{
	g_hash_table_add(changes->names, g_strdup(name));
	if (went)
		g_hash_table_add(changes->removed, g_strdup(name));
	else
		changes->has_arrival = TRUE;
}

/* An announcement begins with "add@/module/NAME" or "remove@/module/NAME", and a NUL. */
static void read_announcements(int events, struct changes *changes)
{
	char text[128];
	ssize_t size;

	while ((size = recv(events, text, sizeof(text) - 1, MSG_DONTWAIT)) > 0 || (size && errno == ENOBUFS)) {
		text[MAX(size, 0)] = '\0';
		changes->is_partial |= size < 0;
		if (g_str_has_prefix(text, "add@/module/") || g_str_has_prefix(text, "remove@/module/"))
			note_change(changes, basename(text), *text == 'r');
	}
	changes->is_partial |= events < 0;
}

/* Notes those of @modules that @others lacks. */
static void note_differences(struct changes *changes, const GArray *modules, const GArray *others, gboolean went)
{
	for (guint i = 0; i < modules->len; i++) {
		const struct kernel_binary *module = &g_array_index(modules, struct kernel_binary, i);

		if (!kernel_modules_have(others, module))
			note_change(changes, module->name, went);
	}
}

static GArray *modules_during(const struct changes *changes, GArray *before, GArray *after)
{
	GArray *steady;

	/* One module came, or went, and nothing else happened. */
	if (!changes->is_partial && g_hash_table_size(changes->names) == 1) {
		if (!changes->has_arrival)
			return g_array_ref(before);
		if (!g_hash_table_size(changes->removed))
			return g_array_ref(after);
	}

	steady = g_array_new(FALSE, FALSE, sizeof(struct kernel_binary));
	for (guint i = 0; i < before->len; i++) {
		const struct kernel_binary *module = &g_array_index(before, struct kernel_binary, i);

		if (!g_hash_table_contains(changes->removed, module->name))
			g_array_append_vals(steady, module, 1);
	}
	return steady;
}

static gboolean is_in_doubt(const ModuleHistory *history, const GArray *modules)
{
	for (guint i = 0; i < modules->len; i++)
		if (g_array_index(modules, struct kernel_binary, i).is_in_transit)
			return TRUE;
	return history->folder < 0;
}

static void read_list(ModuleHistory *history, struct changes *changes, guint64 now_ns)
{
	GArray *before = history->eras[history->latest % MAX_ERAS].modules;
	gboolean is_quiet = !changes->is_partial && !g_hash_table_size(changes->removed);
	g_autoptr(GArray) after = kernel_modules_read(history->proc, history->sys, is_quiet ? before : NULL);

	/* A module stays in the list for a moment after its end is announced, so the next look reads it again. */
	history->read_again_ns = is_quiet ? now_ns + (is_in_doubt(history, after) ? IN_DOUBT_NS : STEADY_NS) : 0;
	note_differences(changes, before, after, TRUE);
	note_differences(changes, after, before, FALSE);
	if (!g_hash_table_size(changes->names))
		return;

	begin_era(history, history->looked_ns, modules_during(changes, before, after));
	begin_era(history, now_ns, g_steal_pointer(&after));
}

static gboolean has_other_folders(ModuleHistory *history)
{
	struct stat status;

	if (history->folder < 0 || fstat(history->folder, &status) || status.st_nlink == history->folder_links)
		return FALSE;
	history->folder_links = status.st_nlink;
	return TRUE;
}

static G_GNUC_NO_INLINE void look(ModuleHistory *history)
{
	struct changes *changes = &history->changes;
	guint64 now_ns = clock_now_ns();

	read_announcements(history->events, changes);
	if (has_other_folders(history) || g_hash_table_size(changes->names) || changes->is_partial ||
	    now_ns >= history->read_again_ns)
		read_list(history, changes, now_ns);
	if (history->symbols && (g_hash_table_size(changes->names) || !history->is_needed))
		kernel_symbols_read_soon(history->symbols);
	history->is_needed = TRUE;
	history->looked_ns = now_ns;

	g_hash_table_remove_all(changes->names);
	g_hash_table_remove_all(changes->removed);
	changes->has_arrival = changes->is_partial = FALSE;
}

guint32 module_history_era(ModuleHistory *history, guint64 time_ns)
{
	guint32 era;

	if (G_UNLIKELY(time_ns > history->looked_ns))
		look(history);
	era = history->latest;
	while (history->latest - era < MAX_ERAS && time_ns < history->eras[era % MAX_ERAS].start_ns)
		era--;
	return era;
}

gboolean module_history_find(ModuleHistory *history, guint32 era, guint64 address, struct kernel_binary *module)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&history->lock);
	const GArray *modules = history->latest - era < MAX_ERAS ? history->eras[era % MAX_ERAS].modules : NULL;
	const struct kernel_binary *found = modules ? kernel_modules_find(modules, address) : NULL;

	if (found)
		*module = *found;
	return found != NULL;
}
