/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the soak_*.c programs share. A trial is one capture's life, on all CPUs, with any mix of profilers at the
 * highest rates that can be asked for. It ends by checking that what was kept and lost adds up to what happened.
 */
#pragma once

#include <sys/resource.h>

#include "device_probe_client.h"
#include "uapi/kstrobe_sdk.h"

#define MAX_CPUS 8
/* For each of some thirty sources at once. */
#define BUDGET_PPM 10000

enum kind {
	KIND_TIMER,
	KIND_COUNTER,
	KIND_SWITCHES,
	KIND_WAITS,
	KIND_WAKERS,
	KIND_LOCKS,
	KIND_SWITCH_COUNTS,
	KIND_FAULT_COUNTS,
	KIND_TRACEPOINT,
	KIND_KPROBE,
	KIND_KRETPROBE,
	KIND_UPROBE,
	KIND_URETPROBE,
	KIND_EXITS,
	KIND_STACK_COPIES,
	KIND_LABELS,
	KINDS
};

#define KIND(name)  (1U << KIND_##name)
#define ALL_KINDS   ((1U << KINDS) - 1)
#define USER_PROBES (KIND(UPROBE) | KIND(URETPROBE) | KIND(EXITS))
#define PROBE_KINDS (KIND(TRACEPOINT) | KIND(KPROBE) | KIND(KRETPROBE) | USER_PROBES)

static const char *const kind_names[KINDS] = {
	"timer",      "counter", "switches",  "waits",	"wakers",    "locks", "switch_counts", "fault_counts",
	"tracepoint", "kprobe",	 "kretprobe", "uprobe", "uretprobe", "exits", "stack_copies",  "labels",
};

struct trial {
	/* The caller's */
	long (*make_call)(long number, const long *arguments); /* for calls of which it has a fixed number; or NULL */
	uint32_t kinds, probe_flags;
	bool is_filtered; /* to this process */

	bool has_told_labels;
	int fd;
	uint32_t ring_bytes, source_count, probe_count, origin_id;
	enum kind source_kinds[KSTROBE_MAX_SOURCES], probe_kinds[KINDS];
	struct {
		struct kstrobe_ring_control *control;
		char *data;
	} rings[MAX_CPUS];
	struct kstrobe_tally read[KSTROBE_MAX_SOURCES];
	uint64_t calls, switches_before, switches_at_start;

	uint64_t records[KINDS], lost;
};

void probed(long argument), probed_end(void);
__asm__(".text; .balign 4; .globl probed, probed_end; probed: nop; probed_end: ret");

static __thread struct kstrobe_thread_labels thread_labels;
static uint32_t getsid_tracepoint;
static int own_program;
static __thread uint64_t random_state;

/* SplitMix64 */
static inline uint64_t random_number(void)
{
	uint64_t mixed = random_state += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return mixed ^ mixed >> 31;
}

static inline uint32_t random_below(uint64_t limit)
{
	return random_number() % limit;
}

static inline bool one_in(uint32_t count)
{
	return !random_below(count);
}

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
#define ONE_OF(...)	((uint64_t[]){ __VA_ARGS__ }[random_below(COUNT_OF(((uint64_t[]){ __VA_ARGS__ })))])

static inline uint64_t number_argument(int argc, char **argv, int index)
{
	assert_true(index < argc);
	return strtoull(argv[index], NULL, 10);
}

static inline void soak_init(void)
{
	static const struct kstrobe_sdk_value keys[2] = { { "soak", 4, KSTROBE_LABEL_TEXT } };

	/* Outside a test, an assertion that fails would otherwise say nothing. */
	setenv("CMOCKA_TEST_ABORT", "1", true);
	assert_done(own_program = open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
	getsid_tracepoint = id_of("syscalls/sys_enter_getsid");
	thread_labels.header = (struct kstrobe_thread_header){ .magic = KSTROBE_SDK_MAGIC, .keys = (uintptr_t)keys };
	thread_labels.values[0] = keys[0];
}

static inline long plain_call(long number, const long *arguments)
{
	return syscall(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
}

#define TRIAL_CALL(trial, number, ...) ((trial)->make_call ?: plain_call)(number, (const long[6]){ __VA_ARGS__ })
#define TRIAL_IOCTL(trial, name, argument) \
	TRIAL_CALL(trial, SYS_ioctl, (trial)->fd, KSTROBE_IOC_##name, (long)(argument))

static inline void trial_add_source(struct trial *trial, enum kind kind, struct kstrobe_source source)
{
	source.size = sizeof(source);
	source.budget_ppm = BUDGET_PPM;
	assert_int_equal(TRIAL_IOCTL(trial, ADD_SOURCE, &source), trial->source_count);
	trial->source_kinds[trial->source_count++] = kind;
}

/* Each is passed once by trial_work(). Other processes pass them too, so it tests who it is. */
static inline void trial_add_probe(struct trial *trial, enum kind kind, struct kstrobe_probe *probe)
{
	if (!(trial->kinds & 1U << kind))
		return;
	probe->source = trial->source_count - 1;
	probe->flags |= trial->probe_flags;
	probe->fetch_count = 2;
	probe->fetches[0] = (struct kstrobe_fetch)NUMBER(TID, .flags = KSTROBE_FETCH_SAVE);
	probe->fetches[1] = (struct kstrobe_fetch)STRING(NAME, 16);
	probe->test_count = 1;
	probe->tests[0].number = gettid();
	assert_int_equal(TRIAL_IOCTL(trial, ADD_PROBE, probe), trial->probe_count);
	trial->probe_kinds[trial->probe_count++] = kind;
}

#define GETSID_PROBE(kind, ...) \
	ARGUMENT(probe, .type = KSTROBE_PROBE_##kind, .symbol = "find_task_by_vpid", __VA_ARGS__)
#define OWN_PROBE(kind, ...) \
	ARGUMENT(probe, .type = KSTROBE_PROBE_##kind, .fd = own_program, .offset = offset_of(probed), __VA_ARGS__)

static inline void trial_add_probes(struct trial *trial)
{
	trial_add_source(trial, KINDS, *PROBES());
	trial_add_probe(trial, KIND_TRACEPOINT,
			ARGUMENT(probe, .type = KSTROBE_PROBE_TRACEPOINT, .tracepoint = getsid_tracepoint));
	trial_add_probe(trial, KIND_KPROBE, GETSID_PROBE(KERNEL));
	trial_add_probe(trial, KIND_KRETPROBE, GETSID_PROBE(KERNEL_RETURN, .flags = KSTROBE_PROBE_PAIR));
	trial_add_probe(trial, KIND_UPROBE, OWN_PROBE(USER));
	trial_add_probe(trial, KIND_URETPROBE, OWN_PROBE(USER_RETURN, .flags = KSTROBE_PROBE_PAIR));
	trial_add_probe(trial, KIND_EXITS,
			OWN_PROBE(USER_RETURN, .flags = KSTROBE_PROBE_PAIR | KSTROBE_PROBE_BY_EXITS));
	if (trial->kinds & KIND(EXITS))
		assert_done(
			TRIAL_IOCTL(trial, ADD_EXIT,
				    ARGUMENT(exit, .probe = trial->probe_count - 1, .offset = offset_of(probed_end))));
}

#define SOFTWARE(event) .event_type = PERF_TYPE_SOFTWARE, .event_config = PERF_COUNT_SW_##event

static inline void trial_open(struct trial *trial)
{
	static const struct kstrobe_source sources[] = {
		[KIND_TIMER] = { .type = KSTROBE_SOURCE_TIMER, .frequency_hz = KSTROBE_MAX_FREQUENCY_HZ },
		[KIND_COUNTER] = { .type = KSTROBE_SOURCE_COUNTER, .period = 1, SOFTWARE(PAGE_FAULTS) },
		[KIND_SWITCHES] = { .type = KSTROBE_SOURCE_SWITCH, .period = 1 },
		[KIND_WAITS] = { .type = KSTROBE_SOURCE_WAIT, .period = 1 },
		[KIND_WAKERS] = { .type = KSTROBE_SOURCE_WAKEUP, .period = 1 },
		[KIND_LOCKS] = { .type = KSTROBE_SOURCE_CONTENTION, .period = 1 },
		[KIND_SWITCH_COUNTS] = { .type = KSTROBE_SOURCE_COUNT,
					 .flags = KSTROBE_SOURCE_EACH_SWITCH,
					 SOFTWARE(CONTEXT_SWITCHES) },
		[KIND_FAULT_COUNTS] = { .type = KSTROBE_SOURCE_COUNT, SOFTWARE(PAGE_FAULTS) },
	};
	uint32_t flags =
		trial->kinds & KIND(STACK_COPIES) ? KSTROBE_CONFIG_COPY_STACK | KSTROBE_CONFIG_HOLD_PROGRAMS : 0;

	/* Those two are parts of other samples. */
	if (trial->kinds & (KIND(STACK_COPIES) | KIND(LABELS)))
		trial->kinds |= KIND(TIMER);
	trial->ring_bytes = KSTROBE_MIN_RING_BYTES * (flags ? 4 : 1);

	assert_done(trial->fd = TRIAL_CALL(trial, SYS_openat, AT_FDCWD, (long)KSTROBE_DEVICE, O_RDWR | O_CLOEXEC));
	assert_done(TRIAL_IOCTL(trial, HELLO, HELLO));
	assert_done(TRIAL_IOCTL(trial, CONFIGURE, ARGUMENT(config, .flags = flags, .ring_bytes = trial->ring_bytes)));
	if (trial->is_filtered)
		assert_done(TRIAL_IOCTL(trial, ADD_FILTER, PROCESS(getpid())));
	for (enum kind kind = 0; kind < COUNT_OF(sources); kind++)
		if (trial->kinds & 1U << kind)
			trial_add_source(trial, kind, sources[kind]);
	if (trial->kinds & PROBE_KINDS)
		trial_add_probes(trial);
}

static inline uint64_t own_switches(void)
{
	struct rusage usage;

	assert_done(getrusage(RUSAGE_SELF, &usage));
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* A CPU that has been offline since START has none yet. */
static inline void trial_map_new_rings(struct trial *trial, long (*make_call)(long, const long *))
{
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		struct kstrobe_cpu_state state = *ARGUMENT(cpu_state, .cpu = cpu);
		long control, data;

		if (trial->rings[cpu].data || ioctl(trial->fd, KSTROBE_IOC_CPU_STATE, &state) ||
		    !(state.flags & KSTROBE_CPU_HAS_RING))
			continue;
		assert_done(control = make_call(SYS_mmap, (long[]){ 0, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
								    trial->fd, KSTROBE_MMAP_CONTROL(cpu) }));
		assert_done(data = make_call(SYS_mmap, (long[]){ 0, 2L * trial->ring_bytes, PROT_READ, MAP_SHARED,
								 trial->fd, KSTROBE_MMAP_DATA(cpu) }));
		trial->rings[cpu].control = (void *)control;
		trial->rings[cpu].data = (void *)data;
	}
}

/* Returns 0, or the errno with which START has failed. */
static inline int trial_start(struct trial *trial)
{
	trial->switches_before = own_switches();
	if (TRIAL_IOCTL(trial, START, 0))
		return errno;
	trial->switches_at_start = own_switches();
	trial_map_new_rings(trial, trial->make_call ?: plain_call);
	return 0;
}

static inline void trial_read_sample(struct trial *trial, const struct kstrobe_sample *sample)
{
	const char *next = (const char *)(user_frames_of(sample) + sample->user_frames);
	const char *end = (const char *)sample + sample->record.size;
	enum kind kind = trial->source_kinds[sample->record.source];

	while (next < end) {
		const struct kstrobe_section *section = (const void *)next;

		assert_in_range(section->size, sizeof(*section), end - next);
		next += section->size;
		if (section->type == KSTROBE_SECTION_WAKER)
			return;
		if (section->type == KSTROBE_SECTION_PROBE) {
			assert_true(((const struct kstrobe_probe_hit *)section)->probe < trial->probe_count);
			kind = trial->probe_kinds[((const struct kstrobe_probe_hit *)section)->probe];
		}
		trial->records[KIND_STACK_COPIES] += section->type == KSTROBE_SECTION_STACK;
		trial->records[KIND_LABELS] += section->type == KSTROBE_SECTION_LABELS;
	}
	assert_true(next == end && kind < KINDS);

	trial->records[kind]++;
	trial->read[sample->record.source].samples++;
	trial->read[sample->record.source].weight += sample->weight;
	if (sample->task.pid == (uint32_t)getpid() && sample->origin_id)
		trial->origin_id = sample->origin_id;
}

static inline void trial_drain(struct trial *trial)
{
	trial_map_new_rings(trial, plain_call);
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		struct kstrobe_ring_control *control = trial->rings[cpu].control;
		uint64_t head, tail;

		if (!control)
			continue;
		head = __atomic_load_n(&control->head, __ATOMIC_ACQUIRE);
		assert_in_range(head - control->tail, 0, trial->ring_bytes);
		for (tail = control->tail; tail != head;) {
			const struct kstrobe_sample *sample =
				(void *)(trial->rings[cpu].data + tail % trial->ring_bytes);

			assert_int_equal(sample->record.type, KSTROBE_RECORD_SAMPLE);
			assert_in_range(sample->record.source, 0, trial->source_count - 1);
			assert_in_range(sample->record.size, sizeof(*sample), head - tail);
			trial_read_sample(trial, sample);
			tail += sample->record.size;
		}
		__atomic_store_n(&control->tail, tail, __ATOMIC_RELEASE);
	}
}

static inline void trial_tell_labels(struct trial *trial, uint32_t origin_id)
{
	assert_done(TRIAL_IOCTL(trial, ADD_LABELS,
				ARGUMENT(labels, .id = origin_id,
					 .offset = (char *)&thread_labels - (char *)__builtin_thread_pointer())));
}

/* Gives every profiler but that of locks something to see. */
static inline void trial_work(struct trial *trial)
{
	static char pages[2 << 16];
	char *page = pages + PAGE_BYTES - (uintptr_t)pages % PAGE_BYTES;

	for (int i = 0; i < 4; i++, trial->calls++) {
		probed(0);
		getsid(getpid());
	}
	assert_done(munlock(page, PAGE_BYTES));
	assert_done(madvise(page, PAGE_BYTES, MADV_DONTNEED));
	*(volatile char *)page = 1;
	usleep(1000);

	if ((trial->kinds & KIND(LABELS)) && trial->origin_id && !trial->has_told_labels) {
		trial_tell_labels(trial, trial->origin_id);
		trial->has_told_labels = true;
	}
}

static inline void trial_check_probes(const struct trial *trial, uint64_t weight, bool had_gaps)
{
	uint64_t hits = 0;

	for (uint32_t probe = 0; probe < trial->probe_count; probe++) {
		struct kstrobe_probe_stats stats = *ARGUMENT(probe_stats, .probe = probe);

		assert_done(ioctl(trial->fd, KSTROBE_IOC_PROBE_STATS, &stats));
		/* The missed ones are those of all processes. */
		if (stats.hits > trial->calls || (stats.hits + stats.missed < trial->calls && !had_gaps))
			fail_msg("%s: %llu hits and %llu missed, of %lu calls", kind_names[trial->probe_kinds[probe]],
				 stats.hits, stats.missed, trial->calls);
		hits += stats.hits;
	}
	assert_int_equal(weight, hits);
}

static inline void trial_stop_and_check(struct trial *trial)
{
	uint64_t switches_at_stop;

	for (long again = TRIAL_IOCTL(trial, FLUSH, ARGUMENT(flush, .flags = KSTROBE_FLUSH_LAST)); again;) {
		assert_done(again);
		trial_drain(trial);
		again = ioctl(trial->fd, KSTROBE_IOC_FLUSH, ARGUMENT(flush, .flags = KSTROBE_FLUSH_LAST));
	}
	switches_at_stop = own_switches();
	assert_done(TRIAL_IOCTL(trial, STOP, 0));
	trial_drain(trial);

	for (uint32_t source = 0; source < trial->source_count; source++) {
		struct kstrobe_stats stats = *ARGUMENT(stats, .source = source);
		uint64_t weight;
		bool had_gaps;

		assert_done(TRIAL_IOCTL(trial, STATS, &stats));
		assert_int_equal(stats.kept.samples, trial->read[source].samples);
		assert_int_equal(stats.kept.weight, trial->read[source].weight);
		assert_int_equal(stats.bad_tails, 0);

		weight = stats.kept.weight;
		for (int cause = 0; cause < KSTROBE_LOSS_CAUSES; cause++) {
			weight += stats.lost[cause].weight;
			trial->lost += stats.lost[cause].samples;
		}
		had_gaps = stats.lost[KSTROBE_LOSS_NO_PMU].samples || stats.lost[KSTROBE_LOSS_NO_MEMORY].samples;
		if (trial->source_kinds[source] == KINDS)
			trial_check_probes(trial, weight, had_gaps);
		if (trial->source_kinds[source] == KIND_SWITCH_COUNTS && trial->is_filtered && !had_gaps)
			assert_in_range(weight, switches_at_stop - trial->switches_at_start,
					own_switches() - trial->switches_before);
	}
}

static inline void trial_close(struct trial *trial)
{
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (!trial->rings[cpu].data)
			continue;
		assert_done(munmap(trial->rings[cpu].control, PAGE_BYTES));
		assert_done(munmap(trial->rings[cpu].data, 2UL * trial->ring_bytes));
	}
	assert_done(close(trial->fd));
}

/* After START: works until each of its profilers but that of locks has had a record, and ends. */
static inline void trial_prove(struct trial *trial)
{
	/* Sums of counts come with the flush. */
	const uint32_t late = KIND(LOCKS) | KIND(SWITCH_COUNTS) | KIND(FAULT_COUNTS) | PROBE_KINDS;

	trial_work(trial);
	for (enum kind kind = 0; kind < KINDS; kind++) {
		while ((trial->kinds & ~late & 1U << kind) && !trial->records[kind]) {
			trial_work(trial);
			trial_drain(trial);
		}
	}
	trial_stop_and_check(trial);
	for (enum kind kind = 0; kind < KINDS; kind++)
		if ((trial->kinds & ~KIND(LOCKS) & 1U << kind) && !trial->records[kind] && !trial->lost)
			fail_msg("%s has had no record", kind_names[kind]);
}
