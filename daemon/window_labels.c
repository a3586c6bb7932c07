// SPDX-License-Identifier: GPL-2.0
#include "daemon/window_labels.h"

#include <string.h>
#include <sys/utsname.h>

#include "daemon/labels/cgroup_path.h"

#define MAX_LABELS 16

struct labeller {
	const struct window_setting *setting;
	Profile *profile;
	GHashTable *places; /* by cgroup id */
	Intern *origins;
	GArray *label_sets; /* by origin id - 1 */
};

struct place {
	guint64 id;
	char *path; /* NULL if it is unknown */
	CgroupOwners owners;
};

/* All that labels are made from. It is compared as bytes, and has no padding. */
struct origin {
	struct kstrobe_task task;
	guint64 cgroup_id;
	guint64 cpu;
	const Image *image;
	struct kstrobe_switch details; /* zeros if it is no switch */
};

struct labels {
	struct label items[MAX_LABELS];
	gsize count;
};

static void add_text(Profile *profile, struct labels *labels, const char *key, const char *text)
{
	labels->items[labels->count++] =
		(struct label){ profile_add_string(profile, key), profile_add_string(profile, text), 0 };
}

static void add_if_known(Profile *profile, struct labels *labels, const char *key, const char *text)
{
	if (text)
		add_text(profile, labels, key, text);
}

static void add_number(Profile *profile, struct labels *labels, const char *key, gint64 number)
{
	labels->items[labels->count++] = (struct label){ profile_add_string(profile, key), LABEL_IS_NUMBER, number };
}

static void add_task(Profile *profile, struct labels *labels, const struct kstrobe_task *task,
		     const char *const keys[static 3])
{
	char name[sizeof(task->name) + 1] = "";

	memcpy(name, task->name, sizeof(task->name));
	add_text(profile, labels, keys[0], name);
	add_number(profile, labels, keys[1], task->pid);
	add_number(profile, labels, keys[2], task->tid);
}

static void add_switch(Profile *profile, struct labels *labels, const struct kstrobe_switch *details)
{
	static const char *const reasons[] = {
		[KSTROBE_SWITCH_PREEMPTED] = "preempted", [KSTROBE_SWITCH_SLEEP] = "sleep",
		[KSTROBE_SWITCH_BLOCKED] = "blocked",	  [KSTROBE_SWITCH_IO] = "io",
		[KSTROBE_SWITCH_STOPPED] = "stopped",	  [KSTROBE_SWITCH_EXIT] = "exit",
	};

	add_text(profile, labels, "reason",
		 details->reason < G_N_ELEMENTS(reasons) ? reasons[details->reason] : "other");
	add_task(profile, labels, &details->next, (const char *const[]){ "next_thread", "next_pid", "next_tid" });
}

static void destroy_place(void *data)
{
	struct place *place = data;

	cgroup_owners_deinit(&place->owners);
	g_free(place->path);
	g_free(place);
}

static const struct place *find_place(Labeller *labeller, guint64 id)
{
	struct place *place = g_hash_table_lookup(labeller->places, &id);

	if (!place) {
		place = g_new(struct place, 1);
		*place = (struct place){ .id = id, .path = cgroups_find(labeller->setting->cgroups, id) };
		if (place->path)
			cgroup_path_parse(place->path, &place->owners);
		g_hash_table_add(labeller->places, place);
	}
	return place;
}

static const char *executable_of(const struct origin *origin)
{
	/* Tasks outside our pid namespace have no pid either. */
	if (!origin->task.pid)
		return g_str_has_prefix(origin->task.name, "swapper") ? EXECUTABLE_KERNEL : NULL;
	return origin->image ? image_executable(origin->image) : NULL;
}

static void add_identity(Labeller *labeller, struct labels *labels, const struct origin *origin)
{
	const struct place *place = find_place(labeller, origin->cgroup_id);
	const char *executable = executable_of(origin);
	g_autofree char *program = executable ? g_path_get_basename(executable) : NULL;
	Profile *profile = labeller->profile;

	add_if_known(profile, labels, LABEL_EXECUTABLE, executable);
	add_if_known(profile, labels, LABEL_CGROUP, place->path);
	add_if_known(profile, labels, LABEL_SLICE, place->owners.slice);
	add_if_known(profile, labels, LABEL_UNIT, place->owners.unit);
	add_if_known(profile, labels, LABEL_CONTAINER, place->owners.container);
	add_if_known(profile, labels, LABEL_POD, place->owners.pod);
	add_text(profile, labels, LABEL_SERVICE,
		 place->owners.container ?: place->owners.unit ?: program ?: SERVICE_UNKNOWN);
}

static guint32 add_label_set(Labeller *labeller, const struct origin *origin)
{
	Profile *profile = labeller->profile;
	struct labels labels = {};

	add_task(profile, &labels, &origin->task, (const char *const[]){ LABEL_THREAD, LABEL_PID, LABEL_TID });
	add_identity(labeller, &labels, origin);
	if (labeller->setting->label_cpus)
		add_number(profile, &labels, "cpu", (gint64)origin->cpu);
	if (origin->details.section.size)
		add_switch(profile, &labels, &origin->details);
	return profile_add_label_set(profile, labels.items, labels.count);
}

guint32 labeller_label(Labeller *labeller, const struct window_entry *entry, const struct kstrobe_sample *key)
{
	const struct kstrobe_switch *details = sample_section(key, KSTROBE_SECTION_SWITCH, sizeof(*details));
	struct origin origin = { key->task, key->cgroup_id, key->key_cpu, entry->image,
				 details ? *details : (struct kstrobe_switch){} };
	guint32 id = intern_add(labeller->origins, &origin, sizeof(origin));

	if (id > labeller->label_sets->len) {
		guint32 label_set = add_label_set(labeller, &origin);

		g_array_append_val(labeller->label_sets, label_set);
	}
	return g_array_index(labeller->label_sets, guint32, id - 1);
}

static void describe_host(Profile *profile)
{
	struct labels labels = {};
	struct utsname host;

	uname(&host);
	add_text(profile, &labels, "host", host.nodename);
	add_text(profile, &labels, "kernel", host.release);
	add_text(profile, &labels, "arch", host.machine);
	profile->labels = profile_add_label_set(profile, labels.items, labels.count);
}

Labeller *labeller_create(const Window *window, const struct window_setting *setting, Profile *profile)
{
	Labeller *labeller = g_new(Labeller, 1);

	*labeller =
		(Labeller){ setting, profile, g_hash_table_new_full(g_int64_hash, g_int64_equal, destroy_place, NULL),
			    intern_create(), g_array_new(FALSE, FALSE, sizeof(guint32)) };
	cgroups_begin_window(setting->cgroups, window->start_ns);
	describe_host(profile);
	return labeller;
}

void labeller_destroy(Labeller *labeller)
{
	g_hash_table_unref(labeller->places);
	intern_destroy(labeller->origins);
	g_array_unref(labeller->label_sets);
	g_free(labeller);
}
