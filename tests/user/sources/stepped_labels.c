// SPDX-License-Identifier: GPL-2.0
/*
 * Sets labels under x86's trap flag, and looks at the value after each instruction, as a sample could. Each text
 * touches a page that cannot be read. Prints how often the value was the old one, none, the new one, or wrong.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <x86intrin.h>

#include "tools/sdk/sdk.h"
#include "tools/sdk/thread.h"

#define PAGE	  4096L
#define TRAP_FLAG 0x100ULL

#define STEP(call, ...)                                          \
	do {                                                     \
		old = new;                                       \
		new = (struct kstrobe_sdk_value){ __VA_ARGS__ }; \
		memcpy(new.bytes, expected, new.length);         \
		keep_order();                                    \
		__writeeflags(__readeflags() | TRAP_FLAG);       \
		call;                                            \
		__writeeflags(__readeflags() & ~TRAP_FLAG);      \
		keep_order();                                    \
		wrong += !holds(&new);                           \
	} while (0)

static struct kstrobe_sdk_value old, new;
static volatile int seen_old, seen_none, seen_new, wrong;
static int key;

static int holds(const struct kstrobe_sdk_value *wanted)
{
	const struct kstrobe_sdk_value *value = &kstrobe_thread.values[key];

	return value->type == wanted->type && (!value->type || (value->length == wanted->length &&
								!memcmp(value->bytes, wanted->bytes, value->length)));
}

static void look(int signal __attribute__((unused)))
{
	++*(!kstrobe_thread.values[key].type ? &seen_none : holds(&new) ? &seen_new : holds(&old) ? &seen_old : &wrong);
}

static void set_text(const char *expected, size_t length, size_t kept)
{
	STEP(kstrobe_set_text(key, expected, length), .length = kept, .type = KSTROBE_LABEL_TEXT);
}

static void set_number_and_unset(int64_t number)
{
	const void *expected = &number;

	STEP(kstrobe_set_number(key, number), .length = sizeof(number), .type = KSTROBE_LABEL_NUMBER);
	if (number % 2)
		STEP(kstrobe_unset(key), .type = 0);
}

int main(void)
{
	char *page = (char *)mmap(NULL, 3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;

	if (mprotect(page, PAGE, PROT_READ | PROT_WRITE) || signal(SIGTRAP, look) == SIG_ERR)
		return 1;
	for (int i = 0; i < PAGE; i++)
		page[i] = (char)('!' + i % 89);
	kstrobe_key("first");
	key = kstrobe_key("second");

	for (size_t length = 0; length < 70; length++) {
		size_t kept = length < KSTROBE_SDK_TEXT_BYTES ? length : KSTROBE_SDK_TEXT_BYTES;

		set_text(page, length, kept);
		set_text(page + PAGE - length, length, kept);
		set_number_and_unset(-0x0101010101010101 * (int64_t)length);
	}
	for (size_t start = KSTROBE_SDK_TEXT_BYTES; start > KSTROBE_SDK_TEXT_BYTES - 4; start--) {
		memcpy(page + start, "\xf0\x9f\x94\xa5", 4);
		set_text(page, start + 4, start);
	}

	printf("%d %d %d %d\n", seen_old, seen_none, seen_new, wrong);
	return 0;
}
