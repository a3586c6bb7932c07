// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/string.h>

#include "arch/arch.h"
#include "probe_request.h"

#define STACKS (KSTROBE_PROBE_KERNEL_STACK | KSTROBE_PROBE_USER_STACK)
#define PROBE_FLAGS                                                                                              \
	(STACKS | KSTROBE_PROBE_SUM | KSTROBE_PROBE_MAY_SAMPLE | KSTROBE_PROBE_PAIR | KSTROBE_PROBE_UNRECORDED | \
	 KSTROBE_PROBE_IN_BODY | KSTROBE_PROBE_BY_EXITS | KSTROBE_PROBE_NOT_OWN)
#define NUMBER_FLAGS (KSTROBE_FETCH_SIGNED | KSTROBE_FETCH_AT_ENTRY | KSTROBE_FETCH_SAVE)
#define FETCH_FLAGS  (NUMBER_FLAGS | KSTROBE_FETCH_KERNEL | KSTROBE_FETCH_UNRECORDED)

static bool is_number_size(unsigned int bytes)
{
	return is_power_of_2(bytes) && bytes <= sizeof(u64);
}

static bool is_text(const char *text, size_t bytes)
{
	return strnlen(text, bytes) < bytes;
}

static bool check_base(const struct kstrobe_probe *probe, const struct kstrobe_fetch *fetch)
{
	bool has_fields = probe->type == KSTROBE_PROBE_TRACEPOINT;
	bool is_own_string = fetch->type == KSTROBE_VALUE_STRING && !fetch->loads;

	switch (fetch->base) {
	case KSTROBE_BASE_REGISTER:
		return !has_fields && fetch->index < ARCH_REGISTERS;
	case KSTROBE_BASE_FIELD:
		return has_fields && (fetch->base_bytes ? is_number_size(fetch->base_bytes) : is_own_string);
	case KSTROBE_BASE_DYNAMIC:
		return has_fields && is_own_string;
	case KSTROBE_BASE_NAME:
		return is_own_string;
	case KSTROBE_BASE_SLOT:
		return fetch->index < KSTROBE_THREAD_SLOTS;
	case KSTROBE_BASE_DURATION:
		return (probe->flags & KSTROBE_PROBE_PAIR) && !(fetch->flags & KSTROBE_FETCH_AT_ENTRY);
	default:
		return fetch->base < KSTROBE_BASE_NAME;
	}
}

static bool check_fetch(const struct kstrobe_probe *probe, const struct kstrobe_fetch *fetch)
{
	if ((fetch->flags & ~FETCH_FLAGS) || memchr_inv(fetch->reserved, 0, sizeof(fetch->reserved)))
		return false;
	if (fetch->loads > KSTROBE_MAX_LOADS || fetch->slot >= KSTROBE_THREAD_SLOTS || !check_base(probe, fetch))
		return false;
	if (fetch->type == KSTROBE_VALUE_NUMBER)
		return is_number_size(fetch->bytes) &&
		       (!(fetch->flags & KSTROBE_FETCH_AT_ENTRY) || (probe->flags & KSTROBE_PROBE_PAIR));
	if (fetch->type == KSTROBE_VALUE_STRINGS && (fetch->flags & KSTROBE_FETCH_UNRECORDED))
		return false;
	return fetch->type <= KSTROBE_VALUE_STRINGS && !(fetch->flags & NUMBER_FLAGS) && fetch->bytes &&
	       fetch->bytes <= KSTROBE_MAX_STRING_BYTES;
}

static u32 recorded_bytes(const struct kstrobe_fetch *fetch)
{
	u32 bytes = ALIGN(fetch->bytes, sizeof(u64));

	if (fetch->flags & KSTROBE_FETCH_UNRECORDED)
		return 0;
	return fetch->type == KSTROBE_VALUE_STRINGS ? sizeof(u64) + KSTROBE_MAX_STRINGS * bytes : bytes;
}

static bool check_fetches(const struct kstrobe_probe *probe)
{
	u32 bytes = 0, at_entry = 0;

	for (const struct kstrobe_fetch *fetch = probe->fetches; fetch < probe->fetches + probe->fetch_count; fetch++) {
		if (!check_fetch(probe, fetch))
			return false;
		bytes += recorded_bytes(fetch);
		at_entry += !!(fetch->flags & KSTROBE_FETCH_AT_ENTRY);
	}
	return at_entry <= MAX_ENTRY_VALUES &&
	       bytes <= (probe->flags & KSTROBE_PROBE_SUM ? KSTROBE_MAX_SUMMED_BYTES : KSTROBE_MAX_VALUES_BYTES);
}

static bool check_test(const struct kstrobe_probe *probe, const struct kstrobe_test *test)
{
	if (test->fetch >= probe->fetch_count || (test->flags & ~KSTROBE_TEST_NOT) || test->reserved)
		return false;

	switch (probe->fetches[test->fetch].type) {
	case KSTROBE_VALUE_NUMBER:
		return test->type <= KSTROBE_TEST_ANY_BIT;
	case KSTROBE_VALUE_STRING:
		return test->type == KSTROBE_TEST_EQUAL && is_text(test->text, sizeof(test->text));
	default:
		return false;
	}
}

static bool check_place(const struct kstrobe_probe *probe)
{
	bool has_file = probe->fd || probe->pid || probe->semaphore;

	switch (probe->type) {
	case KSTROBE_PROBE_TRACEPOINT:
		return !has_file && !probe->offset && !probe->symbol[0];
	case KSTROBE_PROBE_KERNEL:
	case KSTROBE_PROBE_KERNEL_RETURN:
		return !has_file && !probe->tracepoint && probe->symbol[0] &&
		       is_text(probe->symbol, sizeof(probe->symbol)) &&
		       probe->offset <= (probe->type == KSTROBE_PROBE_KERNEL ? INT_MAX : 0);
	case KSTROBE_PROBE_USER:
	case KSTROBE_PROBE_USER_RETURN:
		return !probe->tracepoint && !probe->symbol[0] && probe->pid <= INT_MAX &&
		       (probe->offset | probe->semaphore) <= S64_MAX;
	default:
		return false;
	}
}

static bool check_flags(const struct kstrobe_probe *probe)
{
	bool is_return = probe->type == KSTROBE_PROBE_KERNEL_RETURN || probe->type == KSTROBE_PROBE_USER_RETURN;

	if ((probe->flags & KSTROBE_PROBE_SUM) && (probe->flags & (STACKS | KSTROBE_PROBE_MAY_SAMPLE)))
		return false;
	/* The kernel would take any word of the stack for the return address, and write over it. */
	if (probe->flags & (is_return ? KSTROBE_PROBE_IN_BODY : KSTROBE_PROBE_PAIR))
		return false;
	if ((probe->flags & KSTROBE_PROBE_BY_EXITS) &&
	    (probe->type != KSTROBE_PROBE_USER_RETURN || !(probe->flags & KSTROBE_PROBE_PAIR)))
		return false;
	return !(probe->flags & ~PROBE_FLAGS);
}

bool probe_request_is_valid(const struct kstrobe_probe *probe)
{
	if (probe->fetch_count > KSTROBE_MAX_FETCHES || probe->test_count > KSTROBE_MAX_TESTS)
		return false;
	for (unsigned int i = 0; i < probe->test_count; i++)
		if (!check_test(probe, &probe->tests[i]))
			return false;
	return check_place(probe) && check_flags(probe) && check_fetches(probe);
}
