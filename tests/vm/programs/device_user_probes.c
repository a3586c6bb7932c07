// SPDX-License-Identifier: GPL-2.0
/* Probes on this program's own functions. */
#define RING_BYTES (256U << 10) /* for copies of stacks */

#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "device_probe_client.h"

#include <cmocka.h>

#define AT(function, ...) \
	ARGUMENT(probe, .type = KSTROBE_PROBE_USER, .fd = program, .offset = offset_of(function), __VA_ARGS__)
#define RETURN(function, ...) \
	ARGUMENT(probe, .type = KSTROBE_PROBE_USER_RETURN, .fd = program, .offset = offset_of(function), __VA_ARGS__)
#define TIMED             \
	.fetch_count = 2, \
	.fetches = { NUMBER(REGISTER, .index = ARG0, .flags = KSTROBE_FETCH_AT_ENTRY), NUMBER(DURATION) }

#define SLED 400
#ifdef __x86_64__
#define NOP_BYTES 1
#else
#define NOP_BYTES 4
#endif

static int program;
static volatile unsigned short semaphore __attribute__((section(".probes")));
static void *called_from[3];
static jmp_buf escape;

static FUNCTION long leaf(long number, const void *)
{
	called_from[0] = __builtin_return_address(0);
	return number + 1;
}

static FUNCTION long middle(long number)
{
	called_from[1] = __builtin_return_address(0);
	return leaf(number, NULL) + 1;
}

static FUNCTION long outer(long number)
{
	called_from[2] = __builtin_return_address(0);
	return middle(number) + 1;
}

static FUNCTION void recurse(long depth, long delay_ns)
{
	if (delay_ns)
		nanosleep(&(struct timespec){ .tv_nsec = delay_ns }, NULL);
	if (depth)
		recurse(depth - 1, delay_ns);
}

static FUNCTION void may_jump(long jumps)
{
	if (jumps)
		longjmp(escape, 1);
}

static FUNCTION void touch(char *page)
{
	called_from[0] = __builtin_return_address(0);
	*page = 1;
}

static FUNCTION void *touch_within(char *page)
{
	touch(page);
	return __builtin_return_address(0);
}

/* It calls itself by a jump. */
__attribute__((visibility("hidden"))) void count_down(long times);
#ifdef __x86_64__
__asm__(".text\n.globl count_down\ncount_down: nop\nsub $1, %rdi\njns count_down\nret\n");
#else
__asm__(".text\n.p2align 2\n.globl count_down\ncount_down: nop\nsubs x0, x0, 1\nb.pl count_down\nret\n");
#endif

void sled(void);
__asm__(".text\n.p2align 4\n.globl sled\nsled:\n.rept 400\nnop\n.endr\nret\n");

static uint8_t first_byte(const void *function)
{
	return *(const volatile uint8_t *)function;
}

static void every_call_is_counted(void **)
{
	add(AT(sled, .flags = KSTROBE_PROBE_SUM, .fetch_count = 1, .fetches = { STRING(NAME, 16) }));
	sled();
	start();
	for (long i = 0; i < many(); i++)
		sled();
	collect();

	assert_int_equal(stats_of(0).hits, many());
	assert_int_equal(stats_of(0).missed, 0);
	assert_int_equal(seen_count, 1);
	assert_int_equal(seen[0].sample.weight, many());
	assert_int_equal(seen[0].sample.task.tid, 0);
	assert_string_equal(seen[0].text, "device_user_pro");
}

static void numbers_are_loaded_cut_and_extended(void **)
{
	const int16_t inner[] = { 1, -2 };
	const void *table[] = { NULL, inner };

	add(AT(leaf, .fetch_count = 9,
	       .fetches = { NUMBER(REGISTER, .index = ARG0, .offsets = { 2 }),
			    { KSTROBE_BASE_REGISTER, .index = ARG0, .bytes = 1 },
			    { KSTROBE_BASE_REGISTER, .index = ARG1, .flags = KSTROBE_FETCH_SIGNED, .loads = 2,
			      .bytes = 2, .offsets = { 8, 2 } },
			    NUMBER(REGISTER, .index = ARG1, .loads = 2, .offsets = { 0, 0, 7 }),
			    NUMBER(ZERO, .loads = 1, .offsets = { INT64_MIN }),
			    NUMBER(PID, .flags = KSTROBE_FETCH_UNRECORDED),
			    NUMBER(TID),
			    NUMBER(ADDRESS),
			    NUMBER(CGROUP) }));
	add(RETURN(leaf, .fetch_count = 2, .fetches = { NUMBER(REGISTER, .index = RESULT), NUMBER(ADDRESS) }));
	start();
	leaf(0x1ff, table);
	collect();

	const uint64_t entry[] = { 0x201, 0xff, -2, 0, 0, gettid(), (uintptr_t)leaf, seen[0].sample.cgroup_id };
	const uint64_t result[] = { 0x200, (uintptr_t)leaf };

	assert_int_equal(seen_count, 2);
	assert_int_equal(seen[0].bytes, sizeof(entry));
	assert_memory_equal(seen[0].numbers, entry, sizeof(entry));
	assert_int_equal(seen[0].sample.user_frames + seen[0].sample.kernel_frames, 0);
	assert_int_equal(seen[1].probe, 1);
	assert_memory_equal(seen[1].numbers, result, sizeof(result));
}

static void strings_are_cut_padded_and_read_in(void **)
{
	char *pages = mmap(NULL, 2 * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	char *last = pages + PAGE_BYTES - 4;
	const char *list[] = { "one", "", "longer than its limit", NULL };

	memcpy(last, "end", 4);
	munmap(pages + PAGE_BYTES, PAGE_BYTES);
	add(AT(leaf, .fetch_count = 2,
	       .fetches = { STRING(REGISTER, 10, .index = ARG0),
			    { KSTROBE_BASE_REGISTER, .index = ARG1, .type = KSTROBE_VALUE_STRINGS, .bytes = 8 } }));
	start();
	leaf((long)"0123456789abc", list);
	assert_done(madvise(pages, PAGE_BYTES, MADV_DONTNEED));
	leaf((long)last, NULL);
	leaf(-4096, NULL);
	collect();

	assert_int_equal(seen_count, 3);
	assert_int_equal(seen[0].bytes, 48);
	assert_memory_equal(seen[0].text, "012345678\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0one\0\0\0\0\0\0\0\0\0\0\0\0\0longer ",
			    48);
	assert_memory_equal(seen[1].text, "end\0\0\0\0\0\0\0\0\0\0\0\0", 16);
	assert_int_equal(seen[2].bytes, 16);
	assert_int_equal(seen[2].numbers[0], 0);
	munmap(pages, PAGE_BYTES);
}

static void task_outside_the_cgroup_keeps_its_return_address(void **)
{
	char root[] = "/tmp/cgroups.XXXXXX", path[64];
	void *returns_to[2];
	int cgroup;

	assert_non_null(mkdtemp(root));
	assert_done(unshare(CLONE_NEWNS));
	assert_done(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	assert_done(mount("none", root, "cgroup2", 0, NULL));
	snprintf(path, sizeof(path), "%s/elsewhere", root);
	assert_done(mkdir(path, 0700));
	cgroup = open(path, O_RDONLY | O_CLOEXEC);
	assert_done(ioctl(client.fd, KSTROBE_IOC_ADD_FILTER,
			  ARGUMENT(filter, .type = KSTROBE_FILTER_CGROUP, .value = cgroup)));
	add(AT(leaf));
	add(RETURN(leaf));
	assert_done(ioctl(client.fd, KSTROBE_IOC_START));
	for (volatile int round = 0; round < 2; round++) {
		leaf(0, NULL);
		returns_to[round] = called_from[0];
		assert_done(ioctl(client.fd, KSTROBE_IOC_STOP));
	}
	close(cgroup);
	rmdir(path);
	umount(root);
	rmdir(root);

	assert_ptr_equal(returns_to[0], returns_to[1]);
	assert_int_equal(stats_of(0).hits + stats_of(1).hits, 0);
}

static void only_hits_that_pass_every_test_count(void **)
{
	const struct kstrobe_test tests[] = {
		{ .type = KSTROBE_TEST_EQUAL, .number = 3 },
		{ .type = KSTROBE_TEST_BELOW, .number = 3 },
		{ .type = KSTROBE_TEST_BELOW_SIGNED, .number = 3 },
		{ .type = KSTROBE_TEST_ANY_BIT, .flags = KSTROBE_TEST_NOT, .number = 3 },
	};
	const uint64_t expected[] = { 1, 3, 8, 4 };

	for (size_t i = 0; i < 4; i++)
		add(AT(leaf, .flags = KSTROBE_PROBE_UNRECORDED, .fetch_count = 2, .test_count = 2,
		       .fetches = { NUMBER(REGISTER, .index = ARG0), STRING(REGISTER, 32, .index = ARG1) },
		       .tests = { tests[i], { .fetch = 1, .text = "yes" } }));
	start();
	for (long i = -5; i < 10; i++) {
		leaf(i, "yes");
		leaf(i, "yes, but");
	}
	collect();

	for (size_t i = 0; i < 4; i++)
		assert_int_equal(stats_of(i).hits, expected[i]);
	assert_int_equal(seen_count, 0);
}

static void *call_leaf(void *)
{
	leaf(0, NULL);
	return NULL;
}

static void slot_belongs_to_its_thread_and_probes_keep_their_order(void **)
{
	pthread_t thread;

	add(AT(middle, .fetch_count = 1, .fetches = { NUMBER(SLOT, .index = 7) }));
	add(AT(middle, .flags = KSTROBE_PROBE_UNRECORDED, .fetch_count = 1,
	       .fetches = { NUMBER(REGISTER, .index = ARG0, .flags = KSTROBE_FETCH_SAVE, .slot = 7) }));
	add(AT(leaf, .fetch_count = 1, .fetches = { NUMBER(SLOT, .index = 7) }));
	start();
	middle(41);
	middle(42);
	pthread_create(&thread, NULL, call_leaf, NULL);
	pthread_join(thread, NULL);
	collect();

	assert_int_equal(seen_count, 5);
	for (size_t i = 0; i < 5; i++)
		assert_int_equal(seen[i].numbers[0], ((uint64_t[]){ 0, 41, 41, 42, 0 })[i]);
}

static void *recurse_slowly(void *elapsed_ns)
{
	uint64_t start_ns = now_ns();

	recurse(3, 10000000);
	*(uint64_t *)elapsed_ns = now_ns() - start_ns;
	return NULL;
}

static void pairs_hold_through_recursion_and_threads(void **)
{
	uint64_t elapsed_ns[2];
	pthread_t thread;
	size_t next[2] = {};

	add(RETURN(recurse, .flags = KSTROBE_PROBE_PAIR, TIMED));
	start();
	pthread_create(&thread, NULL, recurse_slowly, &elapsed_ns[0]);
	recurse_slowly(&elapsed_ns[1]);
	pthread_join(thread, NULL);
	collect();

	assert_int_equal(seen_count, 8);
	for (size_t i = 0; i < 8; i++) {
		bool is_main = seen[i].sample.task.tid == (uint32_t)getpid();
		uint64_t depth = next[is_main]++;

		assert_int_equal(seen[i].numbers[0], depth);
		assert_in_range(seen[i].numbers[1], (depth + 1) * 10000000,
				elapsed_ns[is_main] - (3 - depth) * 10000000);
	}
}

static void calls_too_deep_for_the_kernel_are_missed(void **)
{
	add(RETURN(recurse, .flags = KSTROBE_PROBE_PAIR, TIMED));
	start();
	recurse(69, 0);
	collect();

	assert_int_equal(stats_of(0).hits, 64);
	assert_int_equal(stats_of(0).missed, 6);
	assert_int_equal(seen[0].numbers[0], 6);
}

static void tail_calls_each_have_their_return(void **)
{
	add(RETURN(count_down, .flags = KSTROBE_PROBE_PAIR, TIMED));
	start();
	count_down(3);
	collect();

	assert_int_equal(seen_count, 4);
	for (size_t i = 0; i < 4; i++)
		assert_int_equal(seen[i].numbers[0], i);
}

static void calls_left_by_a_jump_take_no_room(void **)
{
	add(RETURN(may_jump, .flags = KSTROBE_PROBE_PAIR, TIMED));
	start();
	for (volatile int left = 300; left >= 0; left--)
		if (!setjmp(escape))
			may_jump(left);
	collect();

	assert_int_equal(stats_of(0).missed, 0);
	assert_int_equal(seen_count, 1);
	assert_int_equal(seen[0].numbers[0], 0);
}

static void stacks_have_their_callers_and_no_trampoline(void **)
{
	void *truth[3];

	client.config_flags = KSTROBE_CONFIG_COPY_STACK;
	add(AT(leaf, .flags = KSTROBE_PROBE_USER_STACK));
	add(RETURN(leaf, .flags = KSTROBE_PROBE_USER_STACK));
	add(RETURN(middle, .flags = KSTROBE_PROBE_UNRECORDED));
	add(RETURN(outer, .flags = KSTROBE_PROBE_UNRECORDED));
	start();
	for (volatile int round = 0; round < 2; round++) {
		outer(0);
		if (!round) {
			trampoline = (uintptr_t)called_from[1];
			assert_done(ioctl(client.fd, KSTROBE_IOC_STOP));
		}
	}
	memcpy(truth, called_from, sizeof(truth));
	collect();

	assert_int_not_equal(trampoline, truth[1]);
	assert_int_equal(seen_count, 2);
	assert_int_equal(seen[0].user[0], (uintptr_t)leaf);
	assert_memory_equal(seen[0].user + 1, truth, sizeof(truth));
	assert_memory_equal(seen[1].user, truth, sizeof(truth));
	assert_false(seen[0].has_trampoline);
}

static void other_sources_see_no_trampoline_either(void **)
{
	char *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const void *truth = NULL;
	size_t found = 0;

	add(RETURN(touch_within, .flags = KSTROBE_PROBE_UNRECORDED));
	client_start(&client,
		     ARGUMENT(source, .type = KSTROBE_SOURCE_COUNTER, .period = 1, .budget_ppm = KSTROBE_MAX_BUDGET_PPM,
			      .event_type = PERF_TYPE_SOFTWARE, .event_config = PERF_COUNT_SW_PAGE_FAULTS));
	for (volatile int round = 0; round < 2; round++) {
		truth = touch_within(page);
		assert_done(ioctl(client.fd, KSTROBE_IOC_STOP));
	}
	collect();
	munmap(page, PAGE_BYTES);

	for (size_t i = 0; i < seen_count; i++)
		found += seen[i].user[1] == (uintptr_t)called_from[0] && seen[i].user[2] == (uintptr_t)truth;
	assert_int_equal(stats_of(0).hits, 1);
	assert_int_not_equal(found, 0);
}

static void place_within_a_function_gets_no_extra_frame(void **)
{
	add(AT(leaf, .flags = KSTROBE_PROBE_USER_STACK));
	add(AT(leaf, .flags = KSTROBE_PROBE_USER_STACK | KSTROBE_PROBE_IN_BODY));
	start();
	outer(0);
	collect();

	assert_int_equal(seen[1].sample.user_frames, seen[0].sample.user_frames - 1);
	assert_int_equal(seen[1].user[1], called_from[1]);
	assert_true(seen[0].sample.flags & ~seen[1].sample.flags & KSTROBE_SAMPLE_AT_ENTRY);
}

static void semaphore_is_raised_until_the_close(void **)
{
	add(AT(sled, .semaphore = offset_of(&semaphore)));
	start();
	assert_int_equal(semaphore, 1);
	client_close(&client);
	assert_int_equal(semaphore, 0);
}

static void assert_all_accounted_for(uint64_t hits)
{
	struct kstrobe_stats stats = client_stats(&client, 0);

	assert_int_equal(client.read.weight, stats.kept.weight);
	assert_int_equal(stats.kept.weight + stats.lost[KSTROBE_LOSS_RING_FULL].weight, hits);
}

static void full_ring_loses_no_count(void **)
{
	add(AT(leaf, .fetch_count = 1, .fetches = { NUMBER(REGISTER, .index = ARG0) }));
	add(AT(leaf, .flags = KSTROBE_PROBE_SUM, .fetch_count = 1, .fetches = { NUMBER(REGISTER, .index = ARG0) }));
	start();
	for (long i = 0; i < 3000; i++)
		leaf(i, NULL);
	collect();

	assert_int_equal(stats_of(0).hits + stats_of(1).hits, 6000);
	assert_true(client_stats(&client, 0).lost[KSTROBE_LOSS_RING_FULL].weight > 0);
	assert_all_accounted_for(6000);
}

static void sums_that_make_way_keep_their_values(void **)
{
	uint64_t weights[1100] = {};

	add(AT(leaf, .flags = KSTROBE_PROBE_SUM, .fetch_count = 1, .fetches = { NUMBER(REGISTER, .index = ARG0) }));
	start();
	for (long i = 0; i < 1100; i++)
		for (long times = 0; times <= i % 3; times++)
			leaf(i, NULL);
	collect();

	for (size_t i = 0; i < seen_count; i++) {
		assert_in_range(seen[i].numbers[0], 0, 1099);
		weights[seen[i].numbers[0]] += seen[i].sample.weight;
	}
	for (long i = 0; i < 1100; i++)
		assert_int_equal(weights[i], i % 3 + 1);
}

static void over_its_budget_it_samples_with_weights(void **)
{
	client_close(&client);
	open_with_source(PROBES(.budget_ppm = 100));
	add(AT(sled, .flags = KSTROBE_PROBE_USER_STACK | KSTROBE_PROBE_MAY_SAMPLE));
	start();
	for (long i = 0; i < 3000; i++)
		sled();
	collect();

	assert_in_range(client.read.samples, 2, 1500);
	assert_int_equal(client.read.weight, 3000);
	assert_all_accounted_for(3000);
}

static void reader_that_lags_costs_records_and_no_weight(void **)
{
	client_close(&client);
	open_with_source(PROBES(.budget_ppm = KSTROBE_MAX_BUDGET_PPM));
	add(AT(leaf, .flags = KSTROBE_PROBE_MAY_SAMPLE, .fetch_count = 1,
	       .fetches = { STRING(REGISTER, 256, .index = ARG1) }));
	start();
	for (long i = 0; i < 3000; i++)
		leaf(i,
		     "a string that is long enough for three thousand records of it to be more than the ring can hold");
	collect();

	assert_true(client.read.samples < 3000);
	assert_int_equal(client.read.weight, 3000);
}

static void too_frequent_a_probe_is_taken_out(void **)
{
	uint8_t original = first_byte(sled);

	add(AT(sled, .flags = KSTROBE_PROBE_SUM, .max_rate_hz = 10));
	add(AT(leaf, .flags = KSTROBE_PROBE_SUM, .max_rate_hz = 1000));
	start();
	assert_int_not_equal(first_byte(sled), original);
	while (first_byte(sled) != original)
		sled();
	leaf(0, NULL);

	assert_int_equal(stats_of(0).flags, KSTROBE_PROBE_DETACHED);
	assert_in_range(stats_of(0).hits, 10, 100);
	assert_int_equal(stats_of(1).flags, 0);
	assert_int_equal(stats_of(1).hits, 1);
}

static void probe_of_one_process_leaves_its_child_alone(void **)
{
	uint8_t original = first_byte(sled);
	int status;

	add(AT(sled, .flags = KSTROBE_PROBE_SUM, .pid = getpid()));
	start();
	sled();
	if (!fork()) {
		sled();
		_exit(first_byte(sled) != original);
	}
	wait(&status);
	sled();

	assert_int_equal(status, 0);
	assert_int_equal(stats_of(0).hits, 2);
}

static void filter_that_comes_first_keeps_breakpoints_out_of_other_processes(void **)
{
	uint8_t original = first_byte(sled);
	int go[2], status;
	pid_t child;
	char byte;

	assert_done(pipe(go));
	child = fork();
	if (!child) {
		bool is_probed = read(go[0], &byte, 1) == 1 && first_byte(sled) != original;

		sled();
		_exit(!is_probed);
	}
	assert_done(ioctl(client.fd, KSTROBE_IOC_ADD_FILTER, PROCESS(child)));
	add(AT(sled, .flags = KSTROBE_PROBE_SUM));
	assert_refused(ioctl(client.fd, KSTROBE_IOC_ADD_FILTER, PROCESS(getpid())), EBUSY);
	assert_done(ioctl(client.fd, KSTROBE_IOC_START));
	assert_int_equal(first_byte(sled), original);

	assert_done(write(go[1], "", 1));
	wait(&status);
	close(go[0]);
	close(go[1]);
	assert_int_equal(status, 0);
	assert_int_equal(stats_of(0).hits, 1);
}

static void stop_without_a_start_takes_probes_out(void **)
{
	uint8_t original = first_byte(sled);

	add(AT(sled));
	assert_int_not_equal(first_byte(sled), original);
	assert_done(ioctl(client.fd, KSTROBE_IOC_STOP));
	assert_int_equal(first_byte(sled), original);
}

static void hundreds_of_probes_leave_nothing_behind(void **)
{
	uint8_t original[SLED * NOP_BYTES];

	memcpy(original, sled, sizeof(original));
	for (size_t i = 0; i < SLED; i++)
		add(AT((char *)sled + i * NOP_BYTES, .flags = KSTROBE_PROBE_SUM));
	start();
	sled();
	collect();
	assert_int_equal(seen_count, SLED);

	client_close(&client);
	assert_memory_equal(sled, original, sizeof(original));
}

static void death_of_the_owner_leaves_a_probed_call_to_return(void **)
{
	uint8_t original = first_byte(recurse);
	pid_t target = getpid(), owner;
	int ready[2];
	char byte;

	client_close(&client);
	assert_done(pipe(ready));
	owner = fork();
	if (!owner) {
		open_with_source(PROBES());
		add(RETURN(recurse, .flags = KSTROBE_PROBE_PAIR, .pid = target));
		assert_done(ioctl(client.fd, KSTROBE_IOC_START));
		assert_done(write(ready[1], "", 1));
		while (!stats_of(0).hits)
			usleep(1000);
		raise(SIGKILL);
	}
	close(ready[1]);
	assert_int_equal(read(ready[0], &byte, 1), 1);
	close(ready[0]);

	assert_int_not_equal(first_byte(recurse), original);
	while (waitpid(owner, NULL, WNOHANG) != owner)
		recurse(5, 1000000);
	assert_int_equal(first_byte(recurse), original);
}

static void bad_probes_are_refused_and_change_nothing(void **)
{
	struct kstrobe_probe_stats stats = *ARGUMENT(probe_stats, .probe = 1);

	assert_refused(ioctl(client.fd, KSTROBE_IOC_ADD_SOURCE, PROBES()), ENOSPC);
	assert_refused(try_probe(AT(leaf, .source = 1)), EINVAL);
	assert_refused(try_probe(AT(leaf, .flags = KSTROBE_PROBE_PAIR)), EINVAL);
	assert_refused(try_probe(AT(leaf, .pid = INT32_MAX)), ESRCH);
	assert_refused(try_probe(ARGUMENT(probe, .type = KSTROBE_PROBE_USER, .fd = -1)), EBADF);
	assert_refused(try_probe(ARGUMENT(probe, .type = KSTROBE_PROBE_USER, .fd = client.fd)), EBADF);
	assert_refused(try_probe(ARGUMENT(probe, .type = KSTROBE_PROBE_USER, .fd = program, .offset = 1ULL << 40)),
		       EOPNOTSUPP);
	assert_int_equal(try_probe(AT(leaf)), 0);
	assert_refused(ioctl(client.fd, KSTROBE_IOC_PROBE_STATS, &stats), EINVAL);
	start();
	assert_refused(try_probe(AT(leaf)), EBUSY);
}

/* Not every kernel has userfaultfd, so it runs only as `device_user_probes stall`. */
static void page_that_never_comes_holds_nothing_up(void **)
{
	char *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = { { (uintptr_t)page, PAGE_BYTES }, .mode = UFFDIO_REGISTER_MODE_MISSING };
	int faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);

	assert_done(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	assert_done(ioctl(faults, UFFDIO_REGISTER, &range));
	add(AT(leaf, .fetch_count = 1, .fetches = { STRING(REGISTER, 8, .index = ARG1) }));
	start();
	leaf(0, page);
	collect();

	assert_int_equal(seen_count, 1);
	assert_string_equal(seen[0].text, "");
}

int main(int argc, char **)
{
	const struct CMUnitTest stall[] = { CASE(page_that_never_comes_holds_nothing_up) };
	const struct CMUnitTest cases[] = {
		CASE(every_call_is_counted),
		CASE(numbers_are_loaded_cut_and_extended),
		CASE(strings_are_cut_padded_and_read_in),
		CASE(task_outside_the_cgroup_keeps_its_return_address),
		CASE(only_hits_that_pass_every_test_count),
		CASE(slot_belongs_to_its_thread_and_probes_keep_their_order),
		CASE(pairs_hold_through_recursion_and_threads),
		CASE(calls_too_deep_for_the_kernel_are_missed),
		CASE(tail_calls_each_have_their_return),
		CASE(calls_left_by_a_jump_take_no_room),
		CASE(stacks_have_their_callers_and_no_trampoline),
		CASE(other_sources_see_no_trampoline_either),
		CASE(place_within_a_function_gets_no_extra_frame),
		CASE(semaphore_is_raised_until_the_close),
		CASE(full_ring_loses_no_count),
		CASE(sums_that_make_way_keep_their_values),
		CASE(over_its_budget_it_samples_with_weights),
		CASE(reader_that_lags_costs_records_and_no_weight),
		CASE(too_frequent_a_probe_is_taken_out),
		CASE(probe_of_one_process_leaves_its_child_alone),
		CASE(filter_that_comes_first_keeps_breakpoints_out_of_other_processes),
		CASE(stop_without_a_start_takes_probes_out),
		CASE(hundreds_of_probes_leave_nothing_behind),
		CASE(death_of_the_owner_leaves_a_probed_call_to_return),
		CASE(bad_probes_are_refused_and_change_nothing),
	};

	program = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	if (argc > 1)
		return cmocka_run_group_tests(stall, NULL, NULL);
	if (getenv("HITS"))
		cmocka_set_test_filter("every_*");
	return cmocka_run_group_tests(cases, NULL, NULL);
}
