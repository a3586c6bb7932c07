// SPDX-License-Identifier: GPL-2.0
/* Tracepoints and kprobes, on the system calls that this program makes. */
#include <linux/bpf.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#include "device_probe_client.h"

#include <cmocka.h>

#define TRACEPOINT(name, ...) ARGUMENT(probe, .type = KSTROBE_PROBE_TRACEPOINT, .tracepoint = id_of(name), __VA_ARGS__)
#define KERNEL(name, ...)     ARGUMENT(probe, .type = KSTROBE_PROBE_KERNEL, .symbol = { name }, __VA_ARGS__)
#define RETURN(name, ...)     ARGUMENT(probe, .type = KSTROBE_PROBE_KERNEL_RETURN, .symbol = { name }, __VA_ARGS__)

static void every_system_call_is_counted(void **)
{
	add(TRACEPOINT("syscalls/sys_enter_getppid", .flags = KSTROBE_PROBE_SUM, .fetch_count = 1,
		       .fetches = { STRING(NAME, 16) }));
	add(KERNEL("ksys_sync", .flags = KSTROBE_PROBE_SUM));
	start();
	for (long i = 0; i < many(); i++)
		getppid();
	collect();

	assert_int_equal(stats_of(0).hits, many());
	assert_int_equal(stats_of(1).hits, 0);
	assert_int_equal(seen_count, 1);
	assert_int_equal(seen[0].sample.weight, many());
}

static void system_call_has_its_string_and_its_result(void **)
{
	const char *enter = "syscalls/sys_enter_chdir", *leave = "syscalls/sys_exit_chdir";
	char path[] = "/no/such/folder";

	add(TRACEPOINT(enter, .flags = KSTROBE_PROBE_UNRECORDED, .fetch_count = 1,
		       .fetches = { NUMBER(FIELD, .index = field_of(enter, "filename;"), .base_bytes = 8,
					   .flags = KSTROBE_FETCH_SAVE) }));
	add(TRACEPOINT(leave, .flags = KSTROBE_PROBE_USER_STACK, .fetch_count = 3,
		       .fetches = { NUMBER(FIELD, .index = field_of(leave, "ret;"), .base_bytes = 2,
					   .flags = KSTROBE_FETCH_SIGNED),
				    NUMBER(FIELD, .index = 4096, .base_bytes = 8), STRING(SLOT, 64) }));
	start();
	assert_refused(chdir(path), ENOENT);
	collect();

	assert_int_equal(seen_count, 1);
	assert_int_equal(seen[0].numbers[0], -ENOENT);
	assert_int_equal(seen[0].numbers[1], 0);
	assert_string_equal(seen[0].text + 16, path);
	assert_true(seen[0].sample.user_frames > 1);
}

static void strings_within_a_record_are_read(void **)
{
	const char *rename = "task/task_rename", *exec = "sched/sched_process_exec";

	add(TRACEPOINT(rename, .flags = KSTROBE_PROBE_KERNEL_STACK, .fetch_count = 1,
		       .fetches = { STRING(FIELD, 16, .index = field_of(rename, "newcomm")) }));
	add(TRACEPOINT(exec, .fetch_count = 1,
		       .fetches = { STRING(DYNAMIC, 64, .index = field_of(exec, "filename;")) }));
	start();
	if (!fork())
		_exit(execl("/proc/self/exe", "again", "exit", NULL));
	wait(NULL);
	collect();

	assert_int_equal(seen_count, 2);
	assert_string_equal(seen[0].text, "exe");
	assert_true(seen[0].sample.kernel_frames > 3);
	assert_string_equal(seen[1].text, "/proc/self/exe");
}

static void tracepoint_follows_a_cpu_that_comes_back(void **)
{
	add(TRACEPOINT("syscalls/sys_enter_getppid", .flags = KSTROBE_PROBE_SUM));
	start();
	move_to_cpu(1);
	getppid();
	move_to_cpu(0);
	write_to("/sys/devices/system/cpu/cpu1/online", "0");
	write_to("/sys/devices/system/cpu/cpu1/online", "1");
	assert_int_equal(client_stats(&client, 0).kept.weight, 1);
	move_to_cpu(1);
	getppid();

	assert_int_equal(stats_of(0).hits, 2);
	assert_int_equal(client_stats(&client, 0).lost[KSTROBE_LOSS_NO_PMU].samples, 1);
}

static void wait_within_a_probed_function_is_sampled(void **)
{
	add(RETURN("hrtimer_nanosleep", .flags = KSTROBE_PROBE_UNRECORDED));
	client_start(&client, ARGUMENT(source, .type = KSTROBE_SOURCE_WAIT, .period = 1));
	usleep(100000);
	client_drain(&client, note);

	assert_int_equal(stats_of(0).hits, 1);
	assert_int_not_equal(seen_count, 0);
	for (const struct seen *wait = seen; wait < seen + seen_count; wait++)
		assert_true(wait->sample.kernel_frames || (wait->sample.flags & KSTROBE_SAMPLE_KERNEL_INCOMPLETE));
}

static void function_has_its_arguments_result_and_callers(void **)
{
	char text[] = "written";
	int ends[2];

	assert_done(pipe(ends));
	add(KERNEL("vfs_write", .flags = KSTROBE_PROBE_KERNEL_STACK, .fetch_count = 2,
		   .fetches = { NUMBER(ADDRESS), STRING(REGISTER, 64, .index = ARG1) }));
	add(RETURN("vfs_write", .flags = KSTROBE_PROBE_KERNEL_STACK | KSTROBE_PROBE_PAIR, .fetch_count = 2,
		   .fetches = { NUMBER(REGISTER, .index = RESULT),
				NUMBER(REGISTER, .index = ARG1, .flags = KSTROBE_FETCH_AT_ENTRY) }));
	add(RETURN("vfs_write"));
	start();
	assert_done(write(ends[1], text, sizeof(text)));
	collect();
	close(ends[0]);
	close(ends[1]);

	assert_int_equal(seen_count, 3);
	assert_string_equal(seen[0].text + 8, text);
	assert_int_equal(seen[1].probe, 1);
	assert_int_equal(seen[1].numbers[0], sizeof(text));
	assert_int_equal(seen[1].numbers[1], (uintptr_t)text);
	assert_int_equal(seen[2].probe, 2);

	assert_int_equal(seen[0].kernel[0], seen[0].numbers[0]);
	assert_true(seen[1].sample.kernel_frames >= 3);
	assert_memory_equal(seen[0].kernel + 1, seen[1].kernel, 3 * sizeof(uint64_t));
}

static void string_of_the_kernels_is_read_only_when_asked_for(void **)
{
	char name[16] = "";

	assert_done(prctl(PR_GET_NAME, name));
	add(KERNEL("__set_task_comm", .fetch_count = 2,
		   .fetches = { STRING(REGISTER, 16, .index = ARG1),
				STRING(REGISTER, 16, .index = ARG1, .flags = KSTROBE_FETCH_KERNEL) }));
	start();
	assert_done(prctl(PR_SET_NAME, name));
	collect();

	assert_int_equal(seen_count, 1);
	assert_int_equal(seen[0].numbers[0], 0);
	assert_string_equal(seen[0].text + 8, name);
}

static void sleeping_function_is_timed(void **)
{
	uint64_t start_ns;

	add(RETURN("hrtimer_nanosleep", .flags = KSTROBE_PROBE_PAIR, .fetch_count = 1,
		   .fetches = { NUMBER(DURATION) }));
	start();
	start_ns = now_ns();
	usleep(10000);
	collect();

	assert_int_equal(seen_count, 1);
	assert_in_range(seen[0].numbers[0], 10000000, now_ns() - start_ns);
}

/* The first probe's fetch calls the function of the second. */
static void probe_within_a_probe_is_missed(void **)
{
	add(TRACEPOINT("syscalls/sys_enter_getppid", .fetch_count = 1,
		       .fetches = { NUMBER(ADDRESS, .flags = KSTROBE_FETCH_KERNEL, .loads = 1) }));
	add(KERNEL("copy_from_kernel_nofault", .flags = KSTROBE_PROBE_KERNEL_STACK | KSTROBE_PROBE_USER_STACK));
	start();
	for (int i = 0; i < 100; i++)
		getppid();

	assert_int_equal(stats_of(0).hits, 100);
	assert_true(stats_of(1).missed >= 100);
}

static void too_frequent_probes_are_detached(void **)
{
	add(TRACEPOINT("syscalls/sys_enter_close", .flags = KSTROBE_PROBE_SUM, .max_rate_hz = 10));
	add(KERNEL("__task_pid_nr_ns", .flags = KSTROBE_PROBE_SUM, .max_rate_hz = 10));
	add(RETURN("__task_pid_nr_ns", .flags = KSTROBE_PROBE_SUM, .max_rate_hz = 10));
	start();
	for (int i = 0; i < 1000; i++) {
		close(-1);
		getppid();
	}
	client_stats(&client, 0);

	for (uint32_t probe = 0; probe < 3; probe++) {
		assert_int_equal(stats_of(probe).flags, KSTROBE_PROBE_DETACHED);
		assert_in_range(stats_of(probe).hits, 0, 100);
	}
}

/* Spinlocks and the scheduler are among them. */
static void many_probes_in_awkward_places_lose_no_count(void **)
{
	const uint32_t flags = KSTROBE_PROBE_KERNEL_STACK | KSTROBE_PROBE_USER_STACK | KSTROBE_PROBE_MAY_SAMPLE;
	FILE *symbols = fopen("/proc/kallsyms", "re");
	uint64_t hits = 0, lost = 0;
	struct kstrobe_stats stats;
	char name[256], kind;
	uint32_t count = 0;

	while (count < 140 && fscanf(symbols, "%*s %c %255s%*[^\n]", &kind, name) == 2) {
		struct kstrobe_probe probe = *KERNEL("", .flags = flags);

		if (kind != 'T' || (strncmp(name, "vfs_", 4) != 0 && strncmp(name, "_raw_", 5) != 0))
			continue;
		memcpy(probe.symbol, name, sizeof(name));
		count += try_probe(&probe) >= 0;
		probe.type = KSTROBE_PROBE_KERNEL_RETURN;
		count += try_probe(&probe) >= 0;
	}
	fclose(symbols);
	add(TRACEPOINT("sched/sched_switch", .flags = flags));
	add(TRACEPOINT("sched/sched_wakeup", .flags = flags));
	add(TRACEPOINT("raw_syscalls/sys_enter", .flags = flags));
	start();
	if (!fork())
		_exit(execl("/proc/self/exe", "again", "exit", NULL));
	wait(NULL);
	assert_done(ioctl(client.fd, KSTROBE_IOC_STOP));

	/* Some kernels have their spinlocks inlined. */
	assert_in_range(count, 100, 141);
	for (uint32_t probe = 0; probe < count + 3; probe++)
		hits += stats_of(probe).hits;
	stats = client_stats(&client, 0);
	for (int cause = 0; cause < KSTROBE_LOSS_CAUSES; cause++)
		lost += stats.lost[cause].weight;
	assert_true(hits > 100);
	assert_int_equal(stats.kept.weight + lost, hits);
}

static void places_that_cannot_be_probed_are_refused(void **)
{
	assert_refused(try_probe(ARGUMENT(probe, .type = KSTROBE_PROBE_TRACEPOINT, .tracepoint = 65000)), ENOENT);
	/* ftrace:function */
	assert_refused(try_probe(ARGUMENT(probe, .type = KSTROBE_PROBE_TRACEPOINT, .tracepoint = 1)), ENOENT);
	assert_refused(try_probe(KERNEL("no_such_function")), ENOENT);
	assert_refused(try_probe(RETURN("no_such_module:vfs_read")), ENOENT);
	assert_refused(try_probe(KERNEL("kstrobe:hit_probe")), EOPNOTSUPP);
	assert_refused(try_probe(RETURN("kstrobe:ring_reserve")), EOPNOTSUPP);
	assert_refused(try_probe(KERNEL("ksys_sync", .offset = 0x10000)), EOPNOTSUPP);
	assert_refused(try_probe(KERNEL("notify_die")), EOPNOTSUPP);
	assert_int_equal(try_probe(KERNEL("vfs_read")), 0);
}

/* Not every kernel has BPF, so it runs only as `device_kernel_probes beside-bpf`. */
static void bpf_program_that_hides_hits_is_reported(void **)
{
	const struct bpf_insn returns_zero[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						 { .code = BPF_JMP | BPF_EXIT } };
	struct perf_event_attr event = { .size = sizeof(event),
					 .type = PERF_TYPE_TRACEPOINT,
					 .config = id_of("syscalls/sys_enter_getppid") };
	static union bpf_attr load;
	int fd;

	add(TRACEPOINT("syscalls/sys_enter_getppid"));
	start();
	assert_int_equal(stats_of(0).flags, 0);

	load.prog_type = BPF_PROG_TYPE_TRACEPOINT;
	load.insn_cnt = 2;
	load.insns = (uintptr_t)returns_zero;
	load.license = (uintptr_t) "GPL";
	fd = (int)syscall(SYS_perf_event_open, &event, -1, 0, -1, 0);
	assert_done(ioctl(fd, PERF_EVENT_IOC_SET_BPF, syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load))));
	client_stats(&client, 0);
	close(fd);
	assert_int_equal(stats_of(0).flags, KSTROBE_PROBE_OBSCURED);
}

/* It cannot be undone, so it runs only as `device_kernel_probes lock-down`. */
static void lockdown_stops_a_capture_that_is_already_open(void **)
{
	add(KERNEL("vfs_read"));
	write_to("/sys/kernel/security/lockdown", "confidentiality");
	assert_refused(try_probe(KERNEL("vfs_write")), EPERM);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest last_case[] = { CASE(lockdown_stops_a_capture_that_is_already_open) };
	const struct CMUnitTest beside_bpf[] = { CASE(bpf_program_that_hides_hits_is_reported) };
	const struct CMUnitTest cases[] = {
		CASE(every_system_call_is_counted),
		CASE(system_call_has_its_string_and_its_result),
		CASE(strings_within_a_record_are_read),
		CASE(tracepoint_follows_a_cpu_that_comes_back),
		CASE(wait_within_a_probed_function_is_sampled),
		CASE(function_has_its_arguments_result_and_callers),
		CASE(string_of_the_kernels_is_read_only_when_asked_for),
		CASE(sleeping_function_is_timed),
		CASE(probe_within_a_probe_is_missed),
		CASE(too_frequent_probes_are_detached),
		CASE(many_probes_in_awkward_places_lose_no_count),
		CASE(places_that_cannot_be_probed_are_refused),
	};

	if (argc > 1 && strcmp(argv[1], "lock-down") == 0)
		return cmocka_run_group_tests(last_case, NULL, NULL);
	if (argc > 1 && strcmp(argv[1], "exit") == 0)
		return 0;
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    (mount("tracefs", TRACEFS, "tracefs", 0, NULL) && errno != EBUSY)) {
		perror("cannot mount tracefs");
		return 1;
	}
	if (argc > 1)
		return cmocka_run_group_tests(beside_bpf, NULL, NULL);
	if (getenv("HITS"))
		cmocka_set_test_filter("every_*");
	return cmocka_run_group_tests(cases, NULL, NULL);
}
