// SPDX-License-Identifier: GPL-2.0
#include "daemon/window_labels.h"

#include <string.h>
#include <sys/utsname.h>

#include "daemon/labels/cgroup_path.h"
#include "daemon/labels/thread_labels.h"
#include "daemon/window_facts.h"
#include "daemon/window_reading.h"

#define MAX_LABELS (THREAD_LABELS_MAX + READING_MAX_LABELS + 32)
#define NO_TASK	   "[interrupt]"

struct labeller {
	const Window *window;
	Profile *profile;
	GHashTable *places; /* by cgroup id */
	Intern *origins;
	GArray *label_sets; /* by origin id - 1 */
	GByteArray *scratch;
};

struct place {
	guint64 id;
	char *path; /* NULL if it is unknown */
	CgroupOwners owners;
};

/* All that labels are made from. It is compared as bytes, with the thread's own and a reading's behind it. */
struct origin {
	struct kstrobe_task task;
	guint64 cgroup_id;
	guint64 cpu;
	const Image *image;
	struct kstrobe_switch details; /* zeros if it is no switch */
	struct facts facts;	       /* with no waker's index */
	struct kstrobe_task waker;     /* zeros if there is none */
	guint32 source;
	guint32 has_waker;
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

static const char *name_reason(guint reason)
{
	static const char *const reasons[] = {
		[KSTROBE_SWITCH_PREEMPTED] = "preempted", [KSTROBE_SWITCH_SLEEP] = "sleep",
		[KSTROBE_SWITCH_BLOCKED] = "blocked",	  [KSTROBE_SWITCH_IO] = "io",
		[KSTROBE_SWITCH_STOPPED] = "stopped",	  [KSTROBE_SWITCH_EXIT] = "exit",
	};

	return reason < G_N_ELEMENTS(reasons) ? reasons[reason] : "other";
}

static void add_switch(Profile *profile, struct labels *labels, const struct kstrobe_switch *details)
{
	add_text(profile, labels, "reason", name_reason(details->reason));
	add_task(profile, labels, &details->next, (const char *const[]){ "next_thread", "next_pid", "next_tid" });
}

static void add_lock(Profile *profile, struct labels *labels, const struct facts *facts)
{
	static const char *const kinds[] = {
		[KSTROBE_LOCK_FUTEX] = "futex",
		[KSTROBE_LOCK_SPINLOCK] = "spinlock",
		[KSTROBE_LOCK_RWLOCK] = "rwlock",
		[KSTROBE_LOCK_MUTEX] = "mutex",
		[KSTROBE_LOCK_RT_MUTEX] = "rt_mutex",
		[KSTROBE_LOCK_RWSEM] = "rwsem",
		[KSTROBE_LOCK_PERCPU_RWSEM] = "percpu_rwsem",
		[KSTROBE_LOCK_SEMAPHORE] = "semaphore",
	};
	const char *kind = facts->lock_kind < G_N_ELEMENTS(kinds) ? kinds[facts->lock_kind] : "other";
	g_autofree char *number = facts->lock_kind == KSTROBE_LOCK_FUTEX
					  ? g_strdup_printf("0x%" G_GINT64_MODIFIER "x", facts->lock)
					  : g_strdup_printf("%s#%08x", kind, (guint32)facts->lock);

	add_text(profile, labels, "lock_kind", kind);
	add_text(profile, labels, "lock", *facts->lock_name ? facts->lock_name : number);
}

static void add_facts(Profile *profile, struct labels *labels, const struct origin *origin)
{
	const struct facts *facts = &origin->facts;
	gboolean was_woken = facts->state == WAIT_RUNNABLE && facts->reason != KSTROBE_SWITCH_PREEMPTED;

	if (facts->state) {
		add_text(profile, labels, LABEL_STATE, facts->state == WAIT_BLOCKED ? STATE_BLOCKED : STATE_RUNNABLE);
		add_text(profile, labels, "reason", was_woken ? "woken" : name_reason(facts->reason));
	}
	if (facts->lock_kind)
		add_lock(profile, labels, facts);
	if (facts->waker_tid)
		add_number(profile, labels, LABEL_WAKER_TID, facts->waker_tid);
	if (origin->has_waker)
		add_task(profile, labels, &origin->waker,
			 (const char *const[]){ LABEL_WAKER_THREAD, LABEL_WAKER_PID, LABEL_WAKER_TID });
	if (facts->request)
		add_number(profile, labels, LABEL_LATENCY, (gint64)MIN(facts->latency_ns, G_MAXINT64));
	if (facts->request == REQUEST_UNFINISHED)
		add_number(profile, labels, "request.unfinished", 1);
}

static void add_reading(Profile *profile, struct labels *labels, const struct kstrobe_section *section)
{
	struct reading reading;

	window_reading_read(section, &reading);
	for (guint i = 0; i < READING_MAX_LABELS && reading.labels[i].key; i++) {
		if (reading.labels[i].text)
			add_text(profile, labels, reading.labels[i].key, reading.labels[i].text);
		else
			add_number(profile, labels, reading.labels[i].key, reading.labels[i].number);
	}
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
		*place = (struct place){ .id = id, .path = cgroups_find(labeller->window->setting->cgroups, id) };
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

static gboolean is_of_wall(const struct window_setting *setting, guint source)
{
	return source < setting->events->len &&
	       g_str_equal(g_array_index(setting->events, struct event, source).profiler, PROFILER_WALL);
}

static guint32 add_label_set(Labeller *labeller, const struct origin *origin, const struct kstrobe_section *own,
			     const struct kstrobe_section *reading)
{
	const struct window_setting *setting = labeller->window->setting;
	gboolean is_span = origin->source >= SOURCE_REQUESTS;
	Profile *profile = labeller->profile;
	struct labels labels;

	labels.count = own ? thread_labels_decode(own, origin->image, profile, labels.items) : 0;
	if (is_span && !origin->task.tid)
		add_number(profile, &labels, LABEL_PID, origin->task.pid);
	else
		add_task(profile, &labels, &origin->task, (const char *const[]){ LABEL_THREAD, LABEL_PID, LABEL_TID });
	add_identity(labeller, &labels, origin);
	if (setting->label_cpus && !is_span)
		add_number(profile, &labels, LABEL_CPU, (gint64)origin->cpu);
	if (origin->details.section.size)
		add_switch(profile, &labels, &origin->details);
	if (!origin->facts.state && is_of_wall(setting, origin->source))
		add_text(profile, &labels, LABEL_STATE, STATE_RUNNING);
	add_facts(profile, &labels, origin);
	add_reading(profile, &labels, reading);
	return profile_add_label_set(profile, labels.items, labels.count);
}

static struct origin origin_of(const Window *window, guint index)
{
	const struct kstrobe_sample *key = window_key(window, index), *waker;
	const struct kstrobe_switch *details = sample_section(key, KSTROBE_SECTION_SWITCH, sizeof(*details));
	struct origin origin = { .task = key->task,
				 .cgroup_id = key->cgroup_id,
				 .cpu = window_key_context(key).cpu,
				 .image = g_array_index(window->entries, struct window_entry, index).image,
				 .details = details ? *details : (struct kstrobe_switch){},
				 .facts = *window_facts(key),
				 .source = key->record.source };

	if (origin.facts.waker) {
		waker = window_key(window, origin.facts.waker - 1);
		origin.waker =
			window_facts(waker)->is_interrupt ? (struct kstrobe_task){ .name = NO_TASK } : waker->task;
		origin.has_waker = TRUE;
		origin.facts.waker = 0;
	}
	return origin;
}

guint32 labeller_label(Labeller *labeller, guint index)
{
	const struct kstrobe_section *own =
		sample_section(window_key(labeller->window, index), KSTROBE_SECTION_LABELS, 0);
	const struct kstrobe_section *reading = sample_section(window_key(labeller->window, index), SECTION_READING, 0);
	struct origin origin = origin_of(labeller->window, index);
	guint32 id;

	g_byte_array_set_size(labeller->scratch, 0);
	g_byte_array_append(labeller->scratch, (const guint8 *)&origin, sizeof(origin));
	if (own)
		g_byte_array_append(labeller->scratch, (const guint8 *)own, own->size);
	if (reading)
		g_byte_array_append(labeller->scratch, (const guint8 *)reading, reading->size);
	id = intern_add(labeller->origins, labeller->scratch->data, labeller->scratch->len);

	if (id > labeller->label_sets->len) {
		guint32 label_set = add_label_set(labeller, &origin, own, reading);

		g_array_append_val(labeller->label_sets, label_set);
	}
	return g_array_index(labeller->label_sets, guint32, id - 1);
}

void labeller_describe_host(Profile *profile)
{
	struct labels labels = {};
	struct utsname host;

	uname(&host);
	add_text(profile, &labels, LABEL_HOST, host.nodename);
	add_text(profile, &labels, "kernel", host.release);
	add_text(profile, &labels, "arch", host.machine);
	profile->labels = profile_add_label_set(profile, labels.items, labels.count);
}

Labeller *labeller_create(const Window *window, Profile *profile)
{
	Labeller *labeller = g_new(Labeller, 1);

	*labeller = (Labeller){ window,
				profile,
				g_hash_table_new_full(g_int64_hash, g_int64_equal, destroy_place, NULL),
				intern_create(),
				g_array_new(FALSE, FALSE, sizeof(guint32)),
				g_byte_array_new() };
	cgroups_begin_window(window->setting->cgroups, window->start_ns);
	labeller_describe_host(profile);
	return labeller;
}

void labeller_destroy(Labeller *labeller)
{
	g_hash_table_unref(labeller->places);
	intern_destroy(labeller->origins);
	g_array_unref(labeller->label_sets);
	g_byte_array_unref(labeller->scratch);
	g_free(labeller);
}
