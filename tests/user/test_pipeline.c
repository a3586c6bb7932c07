// SPDX-License-Identifier: GPL-2.0
/* The parts of the pipeline that need no kernel. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "daemon/capture/event.h"
#include "daemon/capture/module_ring.h"
#include "daemon/maps/processes.h"
#include "daemon/observation.h"
#include "lib/error.h"
#include "lib/quantity.h"

#define PAGE  G_GUINT64_CONSTANT(4096)
#define PAGES 64
/* No process can have it, so /proc adds nothing. */
#define PID 5000000

static struct mapping_report report_of(const char *path, guint64 first_page, guint64 end_page, guint64 offset)
{
	return (struct mapping_report){
		.start = first_page * PAGE, .end = end_page * PAGE, .offset = offset, .inode = 1, .path = path
	};
}

static void later_mappings_cover_earlier_ones(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(1);
	g_autoptr(AddressSpace) space = address_space_create();
	guint64 offsets[PAGES] = {};

	for (guint64 round = 1; round <= 2000; round++) {
		int first = g_rand_int_range(dice, 0, PAGES),
		    end = g_rand_int_range(dice, first, MIN(first + 9, PAGES) + 1);
		struct mapping_report report = report_of("/a", first, end, round << 32);
		g_autoptr(AddressSpace) forked = round % 2 ? address_space_ref(space) : NULL;
		guint forked_count = space->count;

		address_space_map(&space, &report);
		assert_true(!forked || forked->count == forked_count);
		for (int page = first; page < end; page++)
			offsets[page] = report.offset + (page - first) * PAGE;

		for (guint64 page = 0; page < PAGES; page++) {
			const struct mapping *mapping = address_space_find(space, page * PAGE + PAGE - 1);

			assert_int_equal(mapping ? mapping->offset + page * PAGE - mapping->start : 0, offsets[page]);
		}
	}
}

static void kept_samples_pay_once_for_each_space_that_they_hold(void **state G_GNUC_UNUSED)
{
	const struct kstrobe_sample sample = { .record.size = sizeof(sample) };
	struct process process = { .space = address_space_create(), .image = image_create(0) };
	const Observation observation = { .sample = &sample, .process = &process };
	Observation *kept[3];

	for (guint i = 0; i < PAGES; i++)
		address_space_map(&process.space, (struct mapping_report[]){ report_of("/a", i, i + 1, 0) });
	kept[0] = observation_keep(&observation);
	kept[1] = observation_keep(&observation);
	address_space_map(&process.space, (struct mapping_report[]){ report_of("/b", 0, 1, 0) });
	kept[2] = observation_keep(&observation);

	assert_int_equal(observation_bytes(kept[0]), observation_bytes(kept[1]) + PAGES * sizeof(struct mapping));
	assert_int_equal(observation_bytes(kept[2]), observation_bytes(kept[0]));
	for (gsize i = 0; i < G_N_ELEMENTS(kept); i++)
		observation_free(kept[i]);
	address_space_unref(process.space);
	image_unref(process.image);
}

static const char *path_seen(Processes *processes, pid_t pid, guint32 image_id)
{
	struct {
		struct kstrobe_sample header;
		guint64 frame;
	} sample = { { .task = { .pid = pid, .tid = pid }, .image_id = image_id, .user_frames = 1 }, PAGE };
	const struct mapping *mapping = address_space_find(processes_find(processes, &sample.header)->space, PAGE);

	return mapping ? mapping->file->path : "none";
}

static void fork_exec_and_a_missed_exec(void **state G_GNUC_UNUSED)
{
	struct mapping_report a = report_of("/a (deleted)", 1, 2, 0), b = report_of("/b", 1, 2, 0);
	Processes *processes = processes_create();

	processes_exec(processes, PID, 1);
	processes_map(processes, PID, &a);
	processes_fork(processes, PID, PID + 1, 2);
	assert_string_equal(path_seen(processes, PID + 1, 2), "/a");

	processes_exec(processes, PID + 1, 3);
	processes_map(processes, PID + 1, &b);
	assert_string_equal(path_seen(processes, PID + 1, 3), "/b");
	assert_string_equal(path_seen(processes, PID, 1), "/a");

	assert_string_equal(path_seen(processes, PID, 4), "none");
	processes_exit(processes, PID + 1);
	assert_string_equal(path_seen(processes, PID + 1, 3), "/b");
	for (pid_t other = PID + 2; other < PID + 1000; other++)
		processes_exit(processes, other);
	assert_string_equal(path_seen(processes, PID + 1, 3), "none");
	processes_destroy(processes);
}

static void ended_processes_with_many_mappings_do_not_pile_up(void **state G_GNUC_UNUSED)
{
	Processes *processes = processes_create();
	struct kstrobe_sample sample[2] = { { .task = { .pid = PID, .tid = PID }, .image_id = 1, .user_frames = 1 } };
	struct process *parent = processes_find(processes, sample);

	for (guint64 page = 60000; page > 0; page--) {
		struct mapping_report report = report_of("/a", page, page + 1, 0);

		address_space_map(&parent->space, &report);
	}
	for (pid_t child = PID + 1; child <= PID + 10; child++) {
		processes_fork(processes, PID, child, 1);
		processes_exit(processes, child);
	}

	assert_string_equal(path_seen(processes, PID + 10, 1), "/a");
	assert_string_equal(path_seen(processes, PID + 9, 1), "/a");
	assert_string_equal(path_seen(processes, PID + 8, 1), "none");
	assert_string_equal(path_seen(processes, PID, 1), "/a");
	processes_destroy(processes);
}

#define RING_BYTES 4096
#define RINGS	   7

struct fake_ring {
	struct module_ring ring;
	struct kstrobe_ring_control control;
	guint64 data[RING_BYTES / sizeof(guint64) * 2];
};

static void skip_record(void *data G_GNUC_UNUSED, const struct kstrobe_record *record G_GNUC_UNUSED)
{
}

static void note_time(void *times, const struct kstrobe_sample *sample, guint cpu G_GNUC_UNUSED)
{
	g_array_append_val(times, sample->record.time_ns);
}

static void init_ring(struct fake_ring *fake, GArray *times)
{
	fake->ring = (struct module_ring){ .feed.drain = module_ring_drain,
					   .control = &fake->control,
					   .data = (const guint8 *)fake->data,
					   .bytes = RING_BYTES,
					   .source_count = 1,
					   .handlers = { note_time, skip_record, times } };
}

static void write_sample(struct fake_ring *fake, guint16 type, guint64 time_ns, guint16 claimed_frames)
{
	struct kstrobe_sample sample = { { sizeof(sample), type, 0, time_ns }, .user_frames = claimed_frames };

	memcpy((guint8 *)fake->data + fake->control.head, &sample, sizeof(sample));
	fake->control.head += sizeof(sample);
}

static void rings_are_read_in_order_of_time(void **state G_GNUC_UNUSED)
{
	g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(guint64));
	g_autofree struct fake_ring *fakes = g_new0(struct fake_ring, RINGS);
	g_autoptr(GRand) dice = g_rand_new_with_seed(2);
	g_autoptr(GPtrArray) feeds = g_ptr_array_new();

	for (int i = 0; i < RINGS; i++) {
		init_ring(&fakes[i], times);
		g_ptr_array_add(feeds, &fakes[i].ring.feed);
	}
	for (guint64 time_ns = 1; time_ns <= 150; time_ns++)
		write_sample(&fakes[g_rand_int_range(dice, 1, RINGS)], KSTROBE_RECORD_SAMPLE, time_ns, 0);

	feeds_drain(feeds, 100);
	assert_int_equal(times->len, 100);
	feeds_drain(feeds, 1000);
	assert_int_equal(times->len, 150);
	for (guint i = 0; i < times->len; i++)
		assert_int_equal(g_array_index(times, guint64, i), i + 1);
}

static void strange_records_and_a_scribbled_page_lose_no_sample(void **state G_GNUC_UNUSED)
{
	g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(guint64));
	g_autofree struct fake_ring *fake = g_new0(struct fake_ring, 1);
	guint64 head;

	init_ring(fake, times);
	write_sample(fake, 999, 1, 0);
	write_sample(fake, KSTROBE_RECORD_SAMPLE, 2, 500);
	write_sample(fake, KSTROBE_RECORD_SAMPLE, 3, 0);
	head = fake->control.head;

	fake->control.head = fake->control.tail = G_MAXUINT64 / 3;
	assert_true(module_ring_drain(&fake->ring.feed, 10) == FEED_EMPTY);
	assert_int_equal(fake->control.tail, 0);

	fake->control.head = head;
	module_ring_drain(&fake->ring.feed, 10);
	assert_int_equal(times->len, 1);
	assert_int_equal(g_array_index(times, guint64, 0), 3);
	assert_int_equal(fake->control.tail, head);
}

static void events_have_perfs_names_and_numbers(void **state G_GNUC_UNUSED)
{
	static const struct {
		const char *typed, *name;
		guint32 type;
		guint64 config;
	} events[] = {
		{ "CPU-Cycles:u", "cycles:u", 0, 0 },
		{ "instructions:uk", "instructions", 0, 1 },
		{ "LLC-misses", "cache-misses", 0, 3 },
		{ "llc-load-misses", "LLC-load-misses", 3, 0x10002 },
		{ "dTLB-stores:k", "dTLB-stores:k", 3, 0x103 },
		{ "r01A8", "r1a8", 4, 0x1a8 },
		{ "faults", "page-faults", 1, 2 },
	};
	static const char *const wrong[] = { "", "r", "rz", ":u", "cycles:", "cycles:p", "sched_switch:u", "LLC-" };
	struct event event;

	for (gsize i = 0; i < G_N_ELEMENTS(events); i++) {
		assert_true(event_parse(events[i].typed, &event, NULL));
		assert_string_equal(event.name, events[i].name);
		assert_int_equal(event.source.event_type, events[i].type);
		assert_int_equal(event.source.event_config, events[i].config);
	}
	for (gsize i = 0; i < G_N_ELEMENTS(wrong); i++) {
		g_autoptr(GError) error = NULL;

		assert_false(event_parse(wrong[i], &event, &error));
		assert_true(g_error_matches(error, KSTROBE_ERROR, KSTROBE_ERROR_USAGE));
	}
}

static void quantities_as_people_type_them(void **state G_GNUC_UNUSED)
{
	static const char *const wrong[] = { "", "0", "-1", "s", "1.2.3", "1e3", "5 parsecs", "99999999999999999999h" };
	guint64 value;

	assert_true(quantity_parse_duration("-d", " 1.5 S", &value, NULL) && value == 1500000000);
	assert_true(quantity_parse_duration("-d", "2m", &value, NULL) && value == 120000000000);
	assert_true(quantity_parse_count("-c", "1M", G_MAXUINT32, &value, NULL) && value == 1000000);
	assert_true(quantity_parse_bytes("--keep", "64KiB", 1, G_MAXUINT32, &value, NULL) && value == 65536);
	assert_true(quantity_parse_percent("--budget", "0.5%", 10000, &value, NULL) && value == 5000);
	assert_false(quantity_parse_count("-F", "101", 100, &value, NULL));
	for (gsize i = 0; i < G_N_ELEMENTS(wrong); i++)
		assert_false(quantity_parse_duration("-d", wrong[i], &value, NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(later_mappings_cover_earlier_ones),
		cmocka_unit_test(kept_samples_pay_once_for_each_space_that_they_hold),
		cmocka_unit_test(fork_exec_and_a_missed_exec),
		cmocka_unit_test(ended_processes_with_many_mappings_do_not_pile_up),
		cmocka_unit_test(rings_are_read_in_order_of_time),
		cmocka_unit_test(strange_records_and_a_scribbled_page_lose_no_sample),
		cmocka_unit_test(events_have_perfs_names_and_numbers),
		cmocka_unit_test(quantities_as_people_type_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
