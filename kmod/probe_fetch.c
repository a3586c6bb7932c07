// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task_stack.h>
#include <linux/timekeeping.h>
#include <asm/word-at-a-time.h>

#include "arch/arch.h"
#include "probe_fetch.h"
#include "stack_user.h"

/* One fetch of one hit. */
struct reading {
	const struct probe *probe;
	const struct kstrobe_fetch *fetch;
	struct hit *hit;
};

static noinline bool read_memory(const struct reading *reading, void *to, unsigned long address, u32 bytes)
{
	u16 bit = BIT(reading->fetch - reading->probe->request.fetches);
	struct hit *hit = reading->hit;

	/* A null pointer is common, and a fault is dear. */
	if (address < PAGE_SIZE)
		return false;
	if ((reading->fetch->flags & KSTROBE_FETCH_KERNEL) && !copy_from_kernel_nofault(to, (void *)address, bytes))
		return true;
	/* No address is both the kernel's and a process's, and the kernel's functions are handed either. */
	if (!stack_user_exists(current))
		return false;
	if (arch_copy_from_user(to, address, bytes))
		return true;

	if ((hit->may_fault & bit) && !hit->faulted) {
		hit->faulted = bit;
		hit->absent = address;
		hit->absent_last = address + bytes - 1;
	}
	return false;
}

static __always_inline u64 cut(u64 number, unsigned int bytes, u8 flags)
{
	unsigned int excess = 64 - 8 * bytes;

	return flags & KSTROBE_FETCH_SIGNED ? (s64)(number << excess) >> excess : number << excess >> excess;
}

static __always_inline u64 read_field(const struct hit *hit, u32 offset, u32 bytes)
{
	u64 wide;
	u32 narrow;

	if (offset + bytes > hit->field_bytes)
		return 0;
	switch (bytes) {
	case sizeof(wide):
		memcpy(&wide, hit->fields + offset, sizeof(wide));
		return wide;
	case sizeof(narrow):
		memcpy(&narrow, hit->fields + offset, sizeof(narrow));
		return narrow;
	case sizeof(u16):
		return ((const u8 *)hit->fields)[offset] | ((const u8 *)hit->fields)[offset + 1] << 8;
	default:
		return ((const u8 *)hit->fields)[offset];
	}
}

static __always_inline u64 read_base(const struct probe *probe, const struct kstrobe_fetch *fetch,
				     const struct hit *hit)
{
	struct pid_namespace *namespace = probe->source->capture->pid_namespace;
	const struct thread_row *row;

	switch (fetch->base) {
	case KSTROBE_BASE_REGISTER:
		return arch_register(hit->regs, fetch->index);
	case KSTROBE_BASE_FIELD:
		return cut(read_field(hit, fetch->index, fetch->base_bytes), fetch->base_bytes, fetch->flags);
	case KSTROBE_BASE_SLOT:
		row = thread_table_find(&probe->site->set->threads, current);
		return row ? row->slots[fetch->index] : 0;
	case KSTROBE_BASE_ADDRESS:
		return hit->address;
	case KSTROBE_BASE_DURATION:
		/* The fast clock can step back a little when it is adjusted. */
		return max_t(s64, ktime_get_mono_fast_ns() - hit->call->start_ns, 0);
	case KSTROBE_BASE_PID:
		return likely(namespace == &init_pid_ns) ? current->tgid : task_tgid_nr_ns(current, namespace);
	case KSTROBE_BASE_TID:
		return likely(namespace == &init_pid_ns) ? current->pid : task_pid_nr_ns(current, namespace);
	case KSTROBE_BASE_UID:
		return __kuid_val(current_uid());
	case KSTROBE_BASE_GID:
		return __kgid_val(current_gid());
	case KSTROBE_BASE_CGROUP:
		return cgroup_id(task_dfl_cgroup(current));
	default:
		return 0;
	}
}

static u32 pointer_bytes(const struct kstrobe_fetch *fetch)
{
	if (fetch->flags & KSTROBE_FETCH_KERNEL || arch_user_word_bytes(task_pt_regs(current)) == sizeof(u64))
		return sizeof(u64);
	return sizeof(u32);
}

/* A number, or the address of a string or a list. */
static u64 read_value(const struct probe *probe, const struct kstrobe_fetch *fetch, struct hit *hit)
{
	bool is_number = fetch->type == KSTROBE_VALUE_NUMBER;
	u64 value = read_base(probe, fetch, hit);

	for (unsigned int i = 0; i < fetch->loads; i++) {
		u32 bytes = is_number && i + 1 == fetch->loads ? fetch->bytes : pointer_bytes(fetch);
		u64 loaded = 0;

		if (!read_memory(&(struct reading){ probe, fetch, hit }, &loaded, value + fetch->offsets[i], bytes))
			return 0;
		value = loaded;
	}
	value += fetch->offsets[fetch->loads];
	return is_number ? cut(value, fetch->bytes, fetch->flags) : value;
}

/* Ends the string at its first zero or else at @length, and pads it. Returns the end of that. */
static __always_inline u64 *end_string(u64 *string, u32 length)
{
	const struct word_at_a_time constants = WORD_AT_A_TIME_CONSTANTS;
	unsigned long zeros;

	((char *)string)[length] = '\0';
	while (!has_zero(*string, &zeros, &constants))
		string++;
	zeros = create_zero_mask(prep_zero_mask(*string, zeros, &constants));
	*string &= zero_bytemask(zeros);
	return string + 1;
}

/* Page by page, since the one after its end may not be there. */
static u64 *copy_string(const struct reading *reading, unsigned long address, u64 *to)
{
	u32 limit = reading->fetch->bytes - 1, done = 0;

	while (done < limit) {
		u32 piece = min_t(u32, limit - done, PAGE_SIZE - offset_in_page(address + done));

		if (!read_memory(reading, (void *)to + done, address + done, piece))
			break;
		done += piece;
		if (done < limit && memchr(to, 0, done))
			break;
	}
	return end_string(to, done);
}

static u64 *copy_list(const struct reading *reading, unsigned long address, u64 *to)
{
	u32 bytes = pointer_bytes(reading->fetch);
	u64 *end = to + 1, string = 0;

	for (*to = 0; *to < KSTROBE_MAX_STRINGS; (*to)++, address += bytes) {
		if (!read_memory(reading, &string, address, bytes) || !string)
			break;
		end = copy_string(reading, string, end);
	}
	return end;
}

static u64 *copy_field(const struct hit *hit, u32 offset, u32 length, u64 *to)
{
	length = offset < hit->field_bytes ? min(length, hit->field_bytes - offset) : 0;
	memcpy(to, hit->fields + offset, length);
	return end_string(to, length);
}

static noinline u64 *read_text(const struct probe *probe, const struct kstrobe_fetch *fetch, struct hit *hit, u64 *to)
{
	const struct reading reading = { probe, fetch, hit };
	u32 limit = fetch->bytes - 1, location;

	if (fetch->base == KSTROBE_BASE_DYNAMIC) {
		location = read_field(hit, fetch->index, sizeof(location));
		return copy_field(hit, lower_16_bits(location), min_t(u32, upper_16_bits(location), limit), to);
	}
	if (fetch->base == KSTROBE_BASE_FIELD && !fetch->base_bytes)
		return copy_field(hit, fetch->index, limit, to);
	if (fetch->type == KSTROBE_VALUE_STRING)
		return copy_string(&reading, read_value(probe, fetch, hit), to);
	return copy_list(&reading, read_value(probe, fetch, hit), to);
}

static __always_inline u64 *read_name(const struct kstrobe_fetch *fetch, u64 *to)
{
	memcpy(to, current->comm, TASK_COMM_LEN);
	return end_string(to, min_t(u32, fetch->bytes, TASK_COMM_LEN) - 1);
}

static bool holds(const struct kstrobe_test *test, const struct kstrobe_fetch *fetch, const u64 *value)
{
	if (fetch->type == KSTROBE_VALUE_STRING)
		return !strcmp((const char *)value, test->text);

	switch (test->type) {
	case KSTROBE_TEST_EQUAL:
		return *value == test->number;
	case KSTROBE_TEST_BELOW:
		return *value < test->number;
	case KSTROBE_TEST_BELOW_SIGNED:
		return (s64)*value < (s64)test->number;
	default:
		return *value & test->number;
	}
}

static noinline bool passes(const struct probe *probe, unsigned int index, const u64 *value)
{
	for (unsigned long left = probe->tests_of[index]; left; left &= left - 1) {
		const struct kstrobe_test *test = &probe->request.tests[__ffs(left)];

		if (holds(test, &probe->request.fetches[index], value) == !!(test->flags & KSTROBE_TEST_NOT))
			return false;
	}
	return true;
}

int fetch_values(const struct probe *probe, struct hit *hit, struct probe_record *record)
{
	const struct kstrobe_fetch *fetch = probe->request.fetches;
	unsigned int from_entry = 0;
	u64 *to = record->values;

	for (unsigned int i = 0; i < probe->request.fetch_count; i++, fetch++) {
		u64 *end = to + 1;

		if (fetch->base == KSTROBE_BASE_NAME)
			end = read_name(fetch, to);
		else if (fetch->type != KSTROBE_VALUE_NUMBER)
			end = read_text(probe, fetch, hit, to);
		else if (fetch->flags & KSTROBE_FETCH_AT_ENTRY)
			record->numbers[i] = *to = hit->call->values[from_entry++];
		else
			record->numbers[i] = *to = read_value(probe, fetch, hit);

		if (probe->tests_of[i] && !passes(probe, i, to))
			return -1;
		if (!(fetch->flags & KSTROBE_FETCH_UNRECORDED))
			to = end;
	}
	return to - record->values;
}

void fetch_entry_values(const struct probe *probe, struct hit *hit, struct call *call)
{
	u64 *to = call->values;

	for (unsigned int i = 0; i < probe->request.fetch_count; i++)
		if (probe->request.fetches[i].flags & KSTROBE_FETCH_AT_ENTRY)
			*to++ = read_value(probe, &probe->request.fetches[i], hit);
}
