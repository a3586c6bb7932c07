// SPDX-License-Identifier: GPL-2.0
/* Return probes that end their calls at exits, on this program's own functions. */
#include "device_functions.h"

#include <cmocka.h>
#include <ucontext.h>

#define TIMED(function, ...) \
	RETURN(function, .flags = KSTROBE_PROBE_PAIR | KSTROBE_PROBE_BY_EXITS | KSTROBE_PROBE_USER_STACK, __VA_ARGS__)
#define EXIT(place, kind, ...) ARGUMENT(exit, .type = KSTROBE_EXIT_##kind, .offset = offset_of(place), __VA_ARGS__)

/* All return what their argument returns, and each leads into the one before it. */
typedef long function(void);
long invoke(function *inner), relay(function *inner), detour(function *inner);
void invoke_end(void);
__asm__(".globl invoke, invoke_end, relay, detour");
#ifdef __x86_64__
__asm__(".text; invoke: push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; invoke_end: ret\n"
	"detour: nop; relay: jmp invoke");
#else
__asm__(".text; .balign 4; invoke: stp x29, x30, [sp, -16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 16\n"
	"invoke_end: ret; detour: nop; relay: b invoke");
#endif

/* It is madvise() with MADV_DONTNEED, and touches no stack. */
void page_out(void *start, size_t size), page_out_end(void);
__asm__(".globl page_out, page_out_end");
#ifdef __x86_64__
__asm__(".text; page_out: mov $4, %edx; mov $28, %eax; syscall; nop; page_out_end: ret");
#else
__asm__(".text; .balign 4; page_out: mov x2, 4; mov x8, 233; svc 0; nop; page_out_end: ret");
#endif

/* Its call of invoke() returns to the start of a page, as one to the kernel's trampoline does. */
long invoke_at_page_end(function *inner);
__asm__(".globl invoke_at_page_end");
#ifdef __x86_64__
__asm__(".text; .balign 4096; .skip 4096 - 6; invoke_at_page_end: push %rbp; .byte 0xe8; .long invoke - 1f\n"
	"1: pop %rbp; ret");
#else
__asm__(".text; .balign 4096; .skip 4096 - 8; invoke_at_page_end: stp x29, x30, [sp, -16]!; bl invoke\n"
	"ldp x29, x30, [sp], 16; ret");
#endif

static int depth;
static jmp_buf escape;

static int try_exit(const struct kstrobe_exit *exit)
{
	return ioctl(client.fd, KSTROBE_IOC_ADD_EXIT, exit);
}

static long succeed(void)
{
	return 42;
}

static long give_up(void)
{
	longjmp(escape, 1);
}

static long descend(void)
{
	return --depth ? invoke(descend) + 1 : 0;
}

/* Every call is from one place, and at one depth. */
static FUNCTION void attempt(long (*through)(function *), function *inner)
{
	if (!setjmp(escape))
		through(inner);
}

static void hit_is_as_after_the_return(void **)
{
	add(TIMED(invoke, .fetch_count = 1, .fetches = { NUMBER(REGISTER, .index = RESULT) }));
	assert_done(try_exit(EXIT(invoke_end, HERE)));
	add(RETURN(invoke, .flags = KSTROBE_PROBE_USER_STACK));
	start();
	attempt(invoke, succeed);
	collect();

	assert_int_equal(seen_count, 2);
	assert_int_equal(seen[0].numbers[0], 42);
	assert_memory_equal(seen[0].user, seen[1].user, sizeof(seen[0].user));
}

static void abandoned_call_is_not_ended_by_another(void **)
{
	add(TIMED(relay));
	assert_done(try_exit(EXIT(relay, JUMP)));
	assert_done(try_exit(EXIT(invoke, ARRIVAL)));
	assert_done(try_exit(EXIT(invoke_end, HERE)));
	start();

	attempt(relay, give_up);
	attempt(invoke, succeed);
	assert_int_equal(stats_of(0).hits, 0);
	attempt(relay, give_up);
	attempt(relay, succeed);
	assert_int_equal(stats_of(0).hits, 1);
	assert_int_equal(stats_of(0).missed, 0);
}

static void calls_past_the_room_are_missed(void **)
{
	add(TIMED(invoke));
	assert_done(try_exit(EXIT(invoke_end, HERE)));
	start();
	depth = 200;

	assert_int_equal(invoke(descend), 199);
	assert_int_equal(stats_of(0).hits, 128);
	assert_int_equal(stats_of(0).missed, 72);
}

static long (*descent)(function *);

static long descend_by_jumps(void)
{
	return --depth ? descent(descend_by_jumps) + 1 : 0;
}

static void expect_64_callees(long (*through)(function *))
{
	add(TIMED(through));
	assert_done(try_exit(EXIT(relay, CALLEE)));
	start();
	descent = through;
	depth = 100;

	assert_int_equal(through(descend_by_jumps), 99);
	assert_int_equal(stats_of(0).hits, 64);
	assert_int_equal(stats_of(0).missed, 36);
}

static void callees_past_the_trampolines_depth_are_missed(void **)
{
	expect_64_callees(detour);
}

static void so_are_those_of_a_function_that_only_jumps(void **)
{
	expect_64_callees(relay);
}

static void calls_that_never_return_count_towards_the_rate(void **)
{
	const volatile uint8_t *end = (const void *)invoke_end;
	uint8_t original = *end;

	add(TIMED(invoke, .max_rate_hz = 10));
	assert_done(try_exit(EXIT(invoke_end, HERE)));
	start();
	assert_int_not_equal(*end, original);
	while (*end != original)
		attempt(invoke, give_up);

	assert_int_equal(stats_of(0).flags, KSTROBE_PROBE_DETACHED);
}

/* The second probe keeps the breakpoints in. Each request to detach the first would wake a worker. */
static void detached_probe_does_not_ask_to_be_detached_again(void **)
{
	add(TIMED(invoke, .max_rate_hz = 2));
	add(AT(invoke_end, .flags = KSTROBE_PROBE_UNRECORDED));
	add(ARGUMENT(probe, .type = KSTROBE_PROBE_KERNEL, .symbol = "queue_work_on",
		     .flags = KSTROBE_PROBE_UNRECORDED));
	assert_done(try_exit(EXIT(invoke_end, HERE)));
	start();
	for (int i = 0; i < 200; i++)
		invoke(succeed);

	assert_int_equal(stats_of(0).flags, KSTROBE_PROBE_DETACHED);
	assert_int_equal(stats_of(1).hits, 200);
	assert_in_range(stats_of(2).hits, 0, 100);
}

static void call_ends_though_its_stack_was_paged_out(void **)
{
	const size_t size = 1 << 18;
	void *stack = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	ucontext_t inner, own;

	add(TIMED(page_out));
	assert_done(try_exit(EXIT(page_out_end, HERE)));
	start();
	getcontext(&inner);
	inner.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = size };
	inner.uc_link = &own;
	makecontext(&inner, (void (*)(void))page_out, 2, stack, size);
	assert_done(swapcontext(&own, &inner));
	munmap(stack, size);

	assert_int_equal(stats_of(0).hits, 1);
}

static void caller_at_the_start_of_a_page_is_no_trampoline(void **)
{
	add(TIMED(invoke));
	assert_done(try_exit(EXIT(invoke_end, HERE)));
	add(RETURN(attempt, .flags = KSTROBE_PROBE_UNRECORDED));
	start();
	attempt(invoke_at_page_end, succeed);
	collect();

	assert_int_equal(seen_count, 1);
	assert_int_equal(seen[0].user[0] % 4096, 0);
}

static void own_calls_do_not_count_towards_the_rate(void **)
{
	add(AT(invoke, .max_rate_hz = 2, .flags = KSTROBE_PROBE_NOT_OWN));
	start();
	for (int i = 0; i < 100; i++)
		invoke(succeed);

	assert_int_equal(stats_of(0).hits, 0);
	assert_int_equal(stats_of(0).flags, 0);
}

static void bad_exits_are_refused(void **)
{
	assert_refused(try_exit(EXIT(invoke_end, HERE)), EINVAL);
	add(TIMED(invoke));
	add(AT(invoke));

	assert_refused(try_exit(EXIT(invoke_end, HERE, .probe = 1)), EINVAL);
	assert_refused(try_exit(EXIT(invoke_end, HERE, .reserved = 1)), EINVAL);
	assert_refused(try_exit(EXIT(invoke_end, ARRIVAL + 1)), EINVAL);
	assert_refused(try_exit(ARGUMENT(exit, .offset = 1ULL << 40)), EOPNOTSUPP);
	assert_done(try_exit(EXIT(invoke_end, MISSED)));
	assert_refused(try_exit(EXIT(invoke_end, MISSED)), EEXIST);
	start();
	assert_refused(try_exit(EXIT(relay, HERE)), EBUSY);

	attempt(invoke, succeed);
	assert_int_equal(stats_of(0).hits, 0);
	assert_int_equal(stats_of(0).missed, 1);
}

/* It takes a while, so it runs only as `device_exits limits`. The probes share a few places. */
static void probes_and_exits_have_their_limits(void **)
{
	for (int i = 0; i < KSTROBE_MAX_PROBES; i++)
		add(TIMED((char *)sled + i % 16 * 4));
	assert_refused(try_probe(TIMED(sled)), ENOSPC);

	for (int i = 0; i < KSTROBE_MAX_EXITS; i++)
		assert_done(try_exit(EXIT((char *)sled + i % 64 * 4, HERE, .probe = i / 64)));
	assert_refused(try_exit(EXIT(invoke_end, HERE)), ENOSPC);
}

int main(int argc, char **)
{
	const struct CMUnitTest limits[] = { CASE(probes_and_exits_have_their_limits) };
	const struct CMUnitTest cases[] = {
		CASE(hit_is_as_after_the_return),
		CASE(abandoned_call_is_not_ended_by_another),
		CASE(calls_past_the_room_are_missed),
		CASE(callees_past_the_trampolines_depth_are_missed),
		CASE(so_are_those_of_a_function_that_only_jumps),
		CASE(calls_that_never_return_count_towards_the_rate),
		CASE(detached_probe_does_not_ask_to_be_detached_again),
		CASE(call_ends_though_its_stack_was_paged_out),
		CASE(caller_at_the_start_of_a_page_is_no_trampoline),
		CASE(own_calls_do_not_count_towards_the_rate),
		CASE(bad_exits_are_refused),
	};

	if (argc > 1)
		return cmocka_run_group_tests(limits, open_program, NULL);
	return cmocka_run_group_tests(cases, open_program, NULL);
}
