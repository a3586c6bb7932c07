// SPDX-License-Identifier: GPL-2.0
/* The parts of the orchestrator that sample nothing: the queue, weights, services, triggers, and a sink's allowance. */
#include <ftw.h>
#include <stdio.h>

#include "daemon/policy/fleet/handout.h"
#include "daemon/policy/gauge.h"
#include "daemon/policy/run.h"
#include "daemon/sinks/allowance.h"
#include "tests/user/profiles.h"

static const struct queue_limits limits = { .most = { 3, 4, 1, 100, 100 }, .waiting = 5 };

static struct ticket *add(GPtrArray *tickets, struct ticket ticket)
{
	ticket.needs.runs = 1;
	g_ptr_array_add(tickets, g_memdup2(&ticket, sizeof(ticket)));
	queue_plan(tickets, &limits);
	return tickets->pdata[tickets->len - 1];
}

static void end(GPtrArray *tickets, struct ticket *ticket)
{
	ticket->state = TICKET_ENDED;
	queue_plan(tickets, &limits);
}

static void only_the_schedule_gives_way_and_only_as_needed(void **state G_GNUC_UNUSED)
{
	g_autoptr(GPtrArray) tickets = g_ptr_array_new_with_free_func(g_free);
	struct ticket *bystander = add(tickets, (struct ticket){ .is_scheduled = TRUE, .priority = 1 });
	struct ticket *recorder =
		add(tickets, (struct ticket){ .needs.cycles = 1, .is_scheduled = TRUE, .priority = 9 });
	struct ticket *request = add(tickets, (struct ticket){ .needs.cycles = 1, .priority = 50 }), *urgent;

	assert_int_equal(bystander->state, TICKET_RUNNING);
	assert_int_equal(recorder->state, TICKET_STOPPING);
	assert_int_equal(request->state, TICKET_WAITING);
	end(tickets, recorder);
	assert_int_equal(request->state, TICKET_RUNNING);

	urgent = add(tickets, (struct ticket){ .needs.cycles = 1, .priority = 100, .is_forced = TRUE });
	assert_int_equal(request->state, TICKET_RUNNING);
	assert_string_equal(urgent->why, "another run samples cycles");
}

static void small_runs_do_not_starve_a_large_one(void **state G_GNUC_UNUSED)
{
	g_autoptr(GPtrArray) tickets = g_ptr_array_new_with_free_func(g_free);
	struct ticket *first = add(tickets, (struct ticket){ .needs.memory_bytes = 40 });
	struct ticket *large = add(tickets, (struct ticket){ .needs.memory_bytes = 90 });
	struct ticket *small = add(tickets, (struct ticket){ .needs.memory_bytes = 40 });

	assert_string_equal(small->why, "a run before it in the queue needs the room");
	end(tickets, first);
	assert_int_equal(large->state, TICKET_RUNNING);
	assert_int_equal(small->state, TICKET_WAITING);
}

static void run_that_could_wait_for_ever_is_refused(void **state G_GNUC_UNUSED)
{
	g_autoptr(GPtrArray) tickets = g_ptr_array_new_with_free_func(g_free);
	const struct ticket recorder = {
		.needs = { .cycles = 1, .cpu_ppm = 20 }, .priority = 60, .is_scheduled = TRUE, .is_endless = TRUE
	};
	struct ticket large = { .needs.cpu_ppm = 81, .priority = 60 };
	g_autoptr(GError) error = NULL;

	add(tickets, recorder);
	assert_false(queue_admits(tickets, &limits, &large, &error));
	assert_non_null(strstr(error->message, "never fit beside the profiles without a pause, since other runs have"));
	assert_false(queue_admits(tickets, &limits, &(struct ticket){ .needs.cycles = 1, .is_forced = TRUE }, NULL));
	assert_true(queue_admits(tickets, &limits, &(struct ticket){ .needs.cpu_ppm = 80 }, NULL));

	/* One that was in the queue before the profile came holds up no other. */
	assert_int_equal(add(tickets, large)->state, TICKET_WAITING);
	assert_int_equal(add(tickets, (struct ticket){ .needs.cpu_ppm = 5 })->state, TICKET_RUNNING);
	large.priority++;
	assert_true(queue_admits(tickets, &limits, &large, NULL));
}

static struct ticket random_ticket(GRand *random)
{
	struct ticket ticket = { .needs = { 1, pick(random, 6), !pick(random, 3), pick(random, 110), 0 } };

	ticket.needs.memory_bytes = pick(random, 60);
	ticket.priority = pick(random, 4);
	ticket.is_scheduled = !pick(random, 3);
	ticket.is_forced = !ticket.is_scheduled && !pick(random, 8);
	return ticket;
}

/* Returns how many have not ended. */
static guint check_limits(const GPtrArray *tickets)
{
	struct needs used = {};
	guint waiting = 0, open = 0, active = 0;

	for (guint i = 0; i < tickets->len; i++) {
		const struct ticket *ticket = tickets->pdata[i];

		open += ticket->state != TICKET_ENDED;
		waiting += ticket->state == TICKET_WAITING && !ticket->is_scheduled && !ticket->is_forced;
		assert_true(ticket->state != TICKET_WAITING || ticket->why);
		if (ticket->state != TICKET_RUNNING && ticket->state != TICKET_STOPPING)
			continue;
		active++;
		used.counters += ticket->needs.counters;
		used.cycles += ticket->needs.cycles;
		used.runs += !ticket->is_forced;
		used.cpu_ppm += ticket->is_forced ? 0 : ticket->needs.cpu_ppm;
		used.memory_bytes += ticket->is_forced ? 0 : ticket->needs.memory_bytes;
	}
	assert_true(used.counters <= 4 && used.cycles <= 1 && used.runs <= 3);
	assert_true(used.cpu_ppm <= 100 && used.memory_bytes <= 100 && waiting <= limits.waiting);
	assert_true(active || !open);
	return open;
}

static void no_limit_is_passed_and_every_ticket_gets_its_turn(void **state G_GNUC_UNUSED)
{
	for (guint32 seed = 0; seed < SEEDS; seed++) {
		g_autoptr(GPtrArray) tickets = g_ptr_array_new_with_free_func(g_free);
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);

		for (guint step = 0; check_limits(tickets) || step < 60; step++) {
			struct ticket fresh = random_ticket(random);
			struct ticket *any = tickets->len ? tickets->pdata[pick(random, tickets->len)] : NULL;

			if (step < 60 && queue_admits(tickets, &limits, &fresh, NULL))
				add(tickets, fresh);
			if (any && any->state != TICKET_WAITING)
				end(tickets, any);
		}
	}
}

/* Lets @blocks of 900 pass, and has one run take @share of its duration. */
static void assert_claim(struct arrears *arrears, int blocks, double share, int weighed, int missed)
{
	struct claim claim;

	arrears_add(arrears, 900.0 * blocks);
	claim = arrears_claim(arrears, 900);
	assert_int_equal(claim.weighed_ns, weighed);
	assert_int_equal(claim.missed_ns, missed);
	arrears_settle(arrears, claim, share);
}

static void next_run_stands_for_what_was_skipped_or_cut_short(void **state G_GNUC_UNUSED)
{
	struct arrears arrears = {};

	assert_claim(&arrears, 1, 1, 900, 0);
	assert_claim(&arrears, 3, 1, 2700, 0);
	assert_claim(&arrears, 1, 0.25, 900, 0);
	assert_claim(&arrears, 1, 0, 1575, 0);
	assert_claim(&arrears, 1, 1, 2475, 0);
	assert_claim(&arrears, 10, 1, 3600, 5400);
	assert_claim(&arrears, 1, 1.25, 900, 0);
	assert_claim(&arrears, 1, 1, 675, 0);

	/* An old block of 100 times the length was counted whole, and then given up. */
	assert_claim(&arrears, -99, 1, 450, 0);
	assert_claim(&arrears, 1, 1, 675, 0);
	assert_claim(&arrears, 1, 1, 900, 0);
}

static void time_that_no_run_stands_for_is_a_loss(void **state G_GNUC_UNUSED)
{
	const struct order order = { .name = "faults",
				     .started_by = STARTED_BY_SCHEDULE,
				     .flags = (char *[]){ NULL },
				     .duration_ns = 5,
				     .every_ns = 900,
				     .claim = { 3600, 5400 } };
	g_autoptr(Config) config = config_load(&(struct config_origin){ .path = "/dev/null" }, NULL);
	g_autoptr(Run) run = run_create(&order, config, 0, NULL);
	g_autoptr(Profile) batch = profile_create();
	struct series *series = profile_add_series(batch, "faults", "page-faults", "events", "module");
	struct series *snapshot = profile_add_series(batch, PROFILER_HEAP, EVENT_INUSE_BYTES, UNIT_BYTES, "module");
	const struct loss *loss;

	/* It has outlasted its 5, as on a busy host, and must stand for no more because of that. */
	batch->duration_ns = 10;
	series_add_entry(series, (struct entry){ .weight = 2000, .samples = 4 });
	series_add_entry(snapshot, (struct entry){ .weight = 2000, .samples = 4 });
	run_attribute(run, config, batch);
	assert_true(run->progress.share == 1);

	assert_int_equal(g_array_index(snapshot->entries, struct entry, 0).weight, 2000);
	assert_int_equal(snapshot->losses->len, 0);

	assert_int_equal(g_array_index(series->entries, struct entry, 0).weight, 720000);
	assert_int_equal(series->losses->len, 1);
	loss = &g_array_index(series->losses, struct loss, 0);
	assert_string_equal(loss->cause, "not_run");
	assert_int_equal(loss->samples, 12);
	assert_int_equal(loss->weight, 1080000);
}

static void trigger_waits_for_its_time_and_cools_down(void **state G_GNUC_UNUSED)
{
	const struct trigger trigger = { .recipe.duration_ns = 2, .threshold = 5, .hold_ns = 3, .cool_down_ns = 4 };
	const char *values = "59959999999999199", *firings = "......!.....!....";
	Gauge gauge = { .read_ns = 100 };

	for (guint i = 0; values[i]; i++)
		assert_int_equal(gauge_fires(&gauge, &trigger, values[i] - '0', 101 + i), firings[i] == '!');
	assert_int_equal(gauge.firings, 2);
}

static void lay_out(const char *root, const char *path, const char *text)
{
	g_autofree char *file = g_build_filename(root, path, NULL), *folder = g_path_get_dirname(file);

	assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
	assert_true(g_file_set_contents_full(file, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED, int type G_GNUC_UNUSED,
			struct FTW *place G_GNUC_UNUSED)
{
	return remove(path);
}

#define DB_CGROUP(instance) CGROUP_ROOT "/system.slice/db@" instance ".service"

/* In each second, tasks stall in one place and for one resource, for 30% of it. The last column is who must fire. */
static void pressure_fires_the_trigger_of_its_resource_and_place_alone(void **state G_GNUC_UNUSED)
{
	static const char *const seconds[][2] = {
		{ "/proc/pressure/cpu", "crowded" },
		{ "/proc/pressure/memory", "memory" },
		{ "/proc/pressure/io", "io by-executable" },
		{ DB_CGROUP("a") "/cpu.pressure", "" },
		{ DB_CGROUP("a") "/memory.pressure", "db-memory" },
		{ DB_CGROUP("b") "/io.pressure", "db-io" },
		{ CGROUP_ROOT "/system.slice/web.service/io.pressure", "" },
	};
	g_autofree char *root = g_dir_make_tmp(NULL, NULL), *path = g_build_filename(root, "a.yaml", NULL);
	g_autoptr(GPtrArray) gauges = g_ptr_array_new_with_free_func((GDestroyNotify)gauge_destroy);
	g_autoptr(Config) config = NULL;

	lay_out(root, "a.yaml",
		"services: {db: {unit: 'db@*'}, tool: {executable: tool}}\n"
		"triggers:\n"
		"  crowded: {cpu-pressure-above: 29%}\n"
		"  memory: {memory-pressure-above: 29%}\n"
		"  io: {io-pressure-above: 29%}\n"
		"  too-high: {io-pressure-above: 30%}\n"
		"  by-executable: {service: tool, io-pressure-above: 29%}\n"
		"  db-memory: {service: db, memory-pressure-above: 29%}\n"
		"  db-io: {service: db, io-pressure-above: 29%}\n");
	config = config_load(&(struct config_origin){ .path = path }, NULL);
	while (gauges->len < config->triggers->len)
		g_ptr_array_add(gauges, gauge_create());

	for (guint second = 0; second <= G_N_ELEMENTS(seconds); second++) {
		g_autoptr(Census) census = census_create_below(root);
		g_autoptr(GString) fired = g_string_new(NULL);

		for (guint i = 0; i < G_N_ELEMENTS(seconds); i++) {
			g_autofree char *text = g_strdup_printf("some avg10=99.00 avg60=0.00 avg300=0.00 total=%d\n"
								"full avg10=99.00 avg60=0.00 avg300=0.00 total=0\n",
								i < second ? 7300000 : 7000000);

			lay_out(root, seconds[i][0], text);
		}
		for (guint i = 0; i < gauges->len; i++) {
			const struct trigger *trigger = config->triggers->pdata[i];

			if (gauge_read(gauges->pdata[i], trigger, census, (1 + second) * NS_PER_SECOND))
				g_string_append_printf(fired, " %s", trigger->recipe.name);
			assert_null(((Gauge *)gauges->pdata[i])->problem);
		}
		assert_string_equal(g_strchug(fired->str), second ? seconds[second - 1][1] : "");
	}
	assert_int_equal(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static void task_belongs_to_the_first_service_that_has_its_cgroup_or_its_executable(void **state G_GNUC_UNUSED)
{
	static const char *const tasks[][3] = {
		{ "/db.service", "/bin/sh", "db" }, { "/db.service", "/bin/tool", "tool" },
		{ "/a.service", "/bin/sh", "" },    { "/db.service/x", "/bin/sh", "db" },
		{ "/db.service", "/bin/sh", "db" }, { "", "/bin/tool", "tool" },
	};
	g_autoptr(GBytes) handout =
		handout_pack("a", "services: {tool: {executable: tool}, db: {unit: db}}", NULL, NULL);
	g_autoptr(Config) config = config_with_handout(NULL, handout, NULL);
	g_autoptr(Profile) batch = profile_create();
	struct series *series = profile_add_series(batch, "cpu", "timer", UNIT_NANOSECONDS, "module");

	for (guint i = 0; i < G_N_ELEMENTS(tasks); i++) {
		struct label labels[] = {
			{ profile_add_string(batch, LABEL_CGROUP), profile_add_string(batch, tasks[i][0]), 0 },
			{ profile_add_string(batch, LABEL_EXECUTABLE), profile_add_string(batch, tasks[i][1]), 0 },
			{ profile_add_string(batch, LABEL_TID), LABEL_IS_NUMBER, i },
		};

		series_add_entry(series, (struct entry){ .label_set = profile_add_label_set(batch, labels, 3),
							 .weight = 1,
							 .samples = 1 });
	}
	attribution_apply(config, &(struct provenance){ .name = "cpu", .started_by = STARTED_BY_SCHEDULE, .scale = 1 },
			  batch);

	for (guint i = 0; i < G_N_ELEMENTS(tasks); i++)
		assert_string_equal(profile_label_text(batch, g_array_index(series->entries, struct entry, i).label_set,
						       LABEL_SERVICE),
				    tasks[i][2]);
}

static void allowance_holds_to_its_rate_after_a_minutes_worth(void **state G_GNUC_UNUSED)
{
	struct allowance allowance = {};
	guint64 taken = 0;

	for (guint64 second = 1; second <= 1000; second++)
		taken += allowance_take(&allowance, 700, 100, second * NS_PER_SECOND) ? 700 : 0;
	assert_in_range(taken, 100 * 1050, 100 * 1060 + 700);
}

int main(void)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test(only_the_schedule_gives_way_and_only_as_needed),
		cmocka_unit_test(small_runs_do_not_starve_a_large_one),
		cmocka_unit_test(run_that_could_wait_for_ever_is_refused),
		cmocka_unit_test(no_limit_is_passed_and_every_ticket_gets_its_turn),
		cmocka_unit_test(next_run_stands_for_what_was_skipped_or_cut_short),
		cmocka_unit_test(time_that_no_run_stands_for_is_a_loss),
		cmocka_unit_test(trigger_waits_for_its_time_and_cools_down),
		cmocka_unit_test(pressure_fires_the_trigger_of_its_resource_and_place_alone),
		cmocka_unit_test(task_belongs_to_the_first_service_that_has_its_cgroup_or_its_executable),
		cmocka_unit_test(allowance_holds_to_its_rate_after_a_minutes_worth),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
