// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/jit/jit_process.h"

#include <unistd.h>

#include "daemon/capture/clock.h"
#include "daemon/symbolize/jit/hotspot.h"
#include "daemon/symbolize/jit/jitdump.h"
#include "daemon/symbolize/jit/perf_map.h"

/*
 * A JVM's compilers wait while it writes its map. So the pause after a request is at least this long, and this many
 * times as long as the request took.
 */
#define MIN_PAUSE_NS   (NS_PER_SECOND / 2)
#define PAUSE_PER_COST 20
/* Unless a name was lacking, it is also a share of the JVM's age, up to this. A young JVM compiles the most. */
#define MAX_PAUSE_NS  (60 * NS_PER_SECOND)
#define AGE_PER_PAUSE 4

#define RECOGNISE_INTERVAL_NS (10 * NS_PER_SECOND)

/* From the drain thread. */
struct sighting {
	struct target_clues clues;
	const struct runtime *runtime;
	MappedFile *jitdump; /* or NULL */
};

/* For the batch thread. */
struct findings {
	gboolean has_names, lacks_flag;
	char *map_problem, *attach_problem;
	const char *dump_problem;
};

struct jit_process {
	JitProcess *parent;
	guint64 forked_ns;
	gboolean may_attach;
	CodeTable *dumped, *mapped;
	guint64 recognised_ns; /* the drain thread's */

	GMutex lock;
	struct sighting sighting;
	struct findings findings;

	/* Of the thread that updates it. */
	Target *target; /* NULL while it rests */
	gboolean has_ended, lacks_flag;
	PerfMap *map;
	Jitdump *dump;
	MappedFile *dump_file;
	int dump_fd;
	struct hotspot jvm;
	guint64 asked_ns, rested_ns;
	GError *attach_error;
};

JitProcess *jit_process_create(JitProcess *parent, guint64 forked_ns, gboolean may_attach)
{
	JitProcess *jit = g_atomic_rc_box_new0(JitProcess);

	/* A line of forks keeps only its first, so that it holds no more. */
	if (parent) {
		jit->parent = jit_process_ref(parent->parent ?: parent);
		jit->forked_ns = parent->parent ? parent->forked_ns : forked_ns;
	}
	jit->may_attach = may_attach;
	jit->dumped = code_table_create();
	jit->mapped = code_table_create();
	jit->map = perf_map_create(jit->mapped);
	jit->dump_fd = -1;
	g_mutex_init(&jit->lock);
	return jit;
}

JitProcess *jit_process_ref(JitProcess *jit)
{
	return g_atomic_rc_box_acquire(jit);
}

static void close_dump(JitProcess *jit)
{
	if (jit->dump_fd >= 0)
		close(jit->dump_fd);
	jit->dump_fd = -1;
}

static void rest(JitProcess *jit)
{
	g_clear_pointer(&jit->target, target_close);
	perf_map_rest(jit->map);
	close_dump(jit);
}

static void clear_jit(void *data)
{
	JitProcess *jit = data;

	rest(jit);
	perf_map_destroy(jit->map);
	g_clear_pointer(&jit->dump, jitdump_destroy);
	g_clear_pointer(&jit->dump_file, mapped_file_unref);
	g_clear_pointer(&jit->sighting.jitdump, mapped_file_unref);
	g_clear_pointer(&jit->parent, jit_process_unref);
	g_clear_error(&jit->attach_error);
	code_table_destroy(jit->dumped);
	code_table_destroy(jit->mapped);
	g_free(jit->findings.map_problem);
	g_free(jit->findings.attach_problem);
	g_mutex_clear(&jit->lock);
}

void jit_process_unref(JitProcess *jit)
{
	g_atomic_rc_box_release_full(jit, clear_jit);
}

void jit_process_note_sample(JitProcess *jit, const struct process *process, const struct kstrobe_sample *sample)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&jit->lock);
	struct sighting *sighting = &jit->sighting;
	guint64 time_ns = sample->record.time_ns;

	sighting->clues = (struct target_clues){ file_witnesses_of(process, sample, NULL), time_ns,
						 process->image->started_ns, process->image->follows_jit };

	if (!sighting->runtime ||
	    (!runtime_is_known(sighting->runtime) && time_ns >= jit->recognised_ns + RECOGNISE_INTERVAL_NS)) {
		sighting->runtime = runtime_recognise(process->space);
		jit->recognised_ns = time_ns;
	}
	if (process->space->jitdump && process->space->jitdump != sighting->jitdump) {
		g_clear_pointer(&sighting->jitdump, mapped_file_unref);
		sighting->jitdump = mapped_file_ref(process->space->jitdump);
	}
}

/* As the file was mapped, but for the time: it is meant to change. */
static int open_dump(const MappedFile *file, const struct file_witnesses *witnesses)
{
	struct mapping_report report = { .start = file->start,
					 .end = file->end,
					 .device = file->device,
					 .inode = file->inode,
					 .path = file->path,
					 .time_ns = clock_now_ns() + MAX_PAUSE_NS };
	g_autoptr(MappedFile) growing = mapped_file_create(&report);

	return file_open(growing, witnesses);
}

static void read_dump(JitProcess *jit, const struct sighting *sighting)
{
	g_autofree char *own_name = g_strdup_printf("/jit-%d.dump", jit->target->inner_pid);
	MappedFile *file = sighting->jitdump;

	/* A fork has its parent's mapped as well. */
	if (!file || (jit->target->inner_pid ? !g_str_has_suffix(file->path, own_name) : jit->parent != NULL))
		return;

	if (!jit->dump_file || jit->dump_file->inode != file->inode || jit->dump_file->device != file->device) {
		close_dump(jit);
		g_clear_pointer(&jit->dump, jitdump_destroy);
		g_clear_pointer(&jit->dump_file, mapped_file_unref);
		jit->dump_file = mapped_file_ref(file);
	}
	if (jit->dump_fd < 0)
		jit->dump_fd = open_dump(file, &sighting->clues.witnesses);
	if (jit->dump_fd < 0)
		return;
	jit->dump = jit->dump ?: jitdump_create(jit->dumped, jit->target->started_ns);
	jitdump_read(jit->dump, jit->dump_fd);
}

static gboolean is_time_to_ask(const JitProcess *jit, const struct sighting *sighting, enum jit_update flags)
{
	guint64 now_ns = clock_now_ns(), age_ns = now_ns - jit->target->started_ns;

	if (!sighting->runtime->is_asked_for_map || !jit->may_attach || jit->parent || jit->has_ended ||
	    now_ns < jit->rested_ns)
		return FALSE;
	return flags & JIT_UPDATE_MISSED || !jit->asked_ns ||
	       (sighting->clues.sampled_ns > jit->asked_ns &&
		now_ns - jit->asked_ns >= MIN(age_ns / AGE_PER_PAUSE, MAX_PAUSE_NS));
}

static void ask_jvm(JitProcess *jit)
{
	gboolean was_listening = jit->jvm.has_answered;
	guint64 cost_ns;

	jit->asked_ns = clock_now_ns();
	g_clear_error(&jit->attach_error);
	hotspot_ask_for_map(&jit->jvm, jit->target, &jit->attach_error);
	if (jit->jvm.has_answered)
		jit->lacks_flag = !jit->jvm.keeps_frame_pointers;

	/* The first request is mostly a wait for the listener, which holds nothing up. */
	cost_ns = was_listening || jit->attach_error ? clock_now_ns() - jit->asked_ns : 0;
	jit->rested_ns = clock_now_ns() + MAX(MIN_PAUSE_NS, PAUSE_PER_COST * cost_ns);
}

static void publish(JitProcess *jit)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&jit->lock);

	g_free(jit->findings.map_problem);
	g_free(jit->findings.attach_problem);
	jit->findings = (struct findings){
		.has_names = perf_map_exists(jit->map) || jit->dump,
		.lacks_flag = jit->lacks_flag,
		.map_problem = g_strdup(perf_map_problem(jit->map)),
		.attach_problem = jit->attach_error && !(jit->has_ended && perf_map_exists(jit->map))
					  ? g_strdup(jit->attach_error->message)
					  : NULL,
		.dump_problem = jit->dump	 ? jitdump_problem(jit->dump)
				: jit->dump_file ? "cannot be opened"
						 : NULL,
	};
}

gboolean jit_process_update(JitProcess *jit, enum jit_update flags)
{
	g_autoptr(MappedFile) jitdump = NULL;
	struct sighting sighting;

	if (jit->has_ended)
		return FALSE;
	g_mutex_lock(&jit->lock);
	sighting = jit->sighting;
	jitdump = sighting.jitdump ? mapped_file_ref(sighting.jitdump) : NULL;
	g_mutex_unlock(&jit->lock);

	if (!jit->target) {
		jit->target = target_open(&sighting.clues);
		if (!jit->jvm.has_answered && !target_has_ended(jit->target))
			jit->lacks_flag = runtime_lacks_flag(sighting.runtime, jit->target->pid);
	}

	/* Once it has ended, its files are final. */
	jit->has_ended = target_has_ended(jit->target);
	if (is_time_to_ask(jit, &sighting, flags))
		ask_jvm(jit);
	read_dump(jit, &sighting);
	perf_map_read(jit->map, jit->target, jit->jvm.has_answered);
	publish(jit);

	if (jit->has_ended)
		hotspot_clean_up(&jit->jvm, jit->target);
	if (jit->has_ended || !(flags & JIT_UPDATE_KEEP_OPEN))
		rest(jit);
	return !jit->has_ended;
}

const struct runtime *jit_process_runtime(JitProcess *jit)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&jit->lock);

	return jit->sighting.runtime;
}

/* A jitdump knows more than a map: times and lines. */
static enum code_finding find_own(JitProcess *jit, guint64 address, guint64 time_ns, CodeName *name,
				  struct time_span *valid)
{
	enum code_finding finding = code_table_find(jit->dumped, address, time_ns, name, valid);

	return finding == CODE_UNLISTED ? code_table_find(jit->mapped, address, time_ns, name, valid) : finding;
}

gboolean jit_process_find(JitProcess *jit, guint64 address, guint64 time_ns, CodeName *name, struct time_span *valid)
{
	enum code_finding finding = find_own(jit, address, time_ns, name, valid);

	if (finding == CODE_UNLISTED && jit->parent)
		finding = find_own(jit->parent, address, jit->forked_ns, name, &(struct time_span){});
	if (finding == CODE_NAMED)
		jit_process_runtime(jit)->tidy(name);
	return finding == CODE_NAMED;
}

void jit_process_allow_forgetting(JitProcess *jit, guint64 time_ns)
{
	code_table_allow_forgetting(jit->dumped, time_ns);
	code_table_allow_forgetting(jit->mapped, time_ns);
}

GStrv jit_process_advice(JitProcess *jit, gboolean lacked_names)
{
	gboolean has_overflowed = code_table_has_overflowed(jit->dumped) || code_table_has_overflowed(jit->mapped);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&jit->lock);
	const struct runtime *runtime = jit->sighting.runtime;
	const struct findings *findings = &jit->findings;
	GPtrArray *advice = g_ptr_array_new();

	if (findings->lacks_flag && (findings->has_names || runtime->is_asked_for_map))
		g_ptr_array_add(advice, g_strdup(runtime->without_flag));
	if (findings->map_problem && (lacked_names || findings->has_names))
		g_ptr_array_add(advice, g_strconcat("has a /tmp/perf-PID.map that ", findings->map_problem, NULL));
	if (findings->dump_problem)
		g_ptr_array_add(advice, g_strconcat("has a jitdump that ", findings->dump_problem, NULL));
	if (lacked_names && has_overflowed)
		g_ptr_array_add(advice,
				g_strdup("has more compiled code than is remembered, so the oldest has no names"));

	if (lacked_names && findings->attach_problem)
		g_ptr_array_add(advice,
				g_strconcat("could not be asked for its perf map: ", findings->attach_problem, NULL));
	else if (lacked_names && !findings->has_names && !jit->parent &&
		 (!findings->map_problem || runtime_is_known(runtime)))
		g_ptr_array_add(advice, g_strdup(runtime->without_names));

	g_ptr_array_add(advice, NULL);
	return (GStrv)g_ptr_array_free(advice, FALSE);
}
