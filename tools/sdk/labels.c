// SPDX-License-Identifier: MIT
#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "tools/sdk/sdk.h"
#include "tools/sdk/thread.h"

/* A name never changes once it is counted. The lock is for adding one. */
static struct kstrobe_sdk_value names[KSTROBE_SDK_KEYS];
static int name_count;
static pthread_mutex_t names_lock = PTHREAD_MUTEX_INITIALIZER;

__thread struct kstrobe_thread_labels kstrobe_thread = {
	.header = { .magic = KSTROBE_SDK_MAGIC, .keys = (uintptr_t)names },
};

static void lock_names(void)
{
	pthread_mutex_lock(&names_lock);
}

static void unlock_names(void)
{
	pthread_mutex_unlock(&names_lock);
}

static __attribute__((constructor)) void prepare_names_for_forks(void)
{
	pthread_atfork(lock_names, unlock_names, unlock_names);
}

void kstrobe_value_set_text(struct kstrobe_sdk_value *value, const char *text, size_t length)
{
	if (length > sizeof(value->bytes)) {
		length = sizeof(value->bytes);
		for (int i = 0; i < 3 && (text[length] & 0xc0) == 0x80; i++)
			length--;
	}
	/* Equal labels then are equal bytes, which the daemon sums. */
	*value = (struct kstrobe_sdk_value){ .length = length, .type = KSTROBE_LABEL_TEXT };
	if (length)
		memcpy(value->bytes, text, length);
}

static int find_key(const char *name, size_t length)
{
	/* Pairs with the release in add_key(). */
	for (int key = __atomic_load_n(&name_count, __ATOMIC_ACQUIRE); key-- > 0;)
		if (names[key].length == length && !memcmp(names[key].bytes, name, length))
			return key;
	return -1;
}

static int add_key(const char *name, size_t length)
{
	int key;

	lock_names();
	key = find_key(name, length);
	if (key < 0 && name_count < KSTROBE_SDK_KEYS) {
		key = name_count;
		kstrobe_value_set_text(&names[key], name, length);
		__atomic_store_n(&name_count, key + 1, __ATOMIC_RELEASE);
	}
	unlock_names();

	if (key < 0)
		errno = ENOSPC;
	return key;
}

int kstrobe_key(const char *name)
{
	size_t length = name ? strnlen(name, KSTROBE_SDK_TEXT_BYTES + 1) : 0;
	int key;

	if (!length || length > KSTROBE_SDK_TEXT_BYTES) {
		errno = EINVAL;
		return -1;
	}
	key = find_key(name, length);
	return key < 0 ? add_key(name, length) : key;
}

/* A key's value that is not in force. */
struct spare {
	struct kstrobe_sdk_value *value;
	__u8 *side;
	size_t index;
};

static inline struct spare find_spare(size_t key)
{
	struct kstrobe_thread_labels *thread = thread_local_address(kstrobe_thread);
	size_t index = thread->header.sides[key] & 1;

	return (struct spare){ &thread->values[key][index], &thread->header.sides[key], index };
}

static inline void put_in_force(struct spare spare)
{
	keep_order();
	*spare.side = spare.index + 1;
	keep_order();
}

/* For a length from @part to twice that. */
static inline void copy_both_ends(__u8 *to, const char *from, size_t length, size_t part)
{
	memcpy(to, from, part);
	memcpy(to + length - part, from + length - part, part);
}

static __attribute__((noinline)) void set_long_text(unsigned int key, const char *text, size_t length)
{
	struct spare spare = find_spare(key);

	kstrobe_value_set_text(spare.value, text, length);
	put_in_force(spare);
}

void kstrobe_set_text(int key, const char *text, size_t length)
{
	struct spare spare;

	if ((unsigned int)key >= KSTROBE_SDK_KEYS)
		return;
	spare = find_spare((unsigned int)key);

	/* A call of memcpy() would double the cost. */
	if (length <= 16) {
		if (length >= 8) {
			copy_both_ends(spare.value->bytes, text, length, 8);
		} else if (length >= 4) {
			copy_both_ends(spare.value->bytes, text, length, 4);
		} else if (length >= 2) {
			copy_both_ends(spare.value->bytes, text, length, 2);
		} else if (length) {
			spare.value->bytes[0] = *text;
		}
	} else if (length <= 32) {
		copy_both_ends(spare.value->bytes, text, length, 16);
	} else if (length <= KSTROBE_SDK_TEXT_BYTES) {
		copy_both_ends(spare.value->bytes, text, length, 32);
	} else {
		set_long_text(key, text, length);
		return;
	}
	spare.value->length = length;
	spare.value->type = KSTROBE_LABEL_TEXT;
	put_in_force(spare);
}

void kstrobe_set_number(int key, int64_t number)
{
	struct spare spare;

	if ((unsigned int)key >= KSTROBE_SDK_KEYS)
		return;
	spare = find_spare((unsigned int)key);
	memcpy(spare.value->bytes, &number, sizeof(number));
	spare.value->length = sizeof(number);
	spare.value->type = KSTROBE_LABEL_NUMBER;
	put_in_force(spare);
}

void kstrobe_unset(int key)
{
	if ((unsigned int)key < KSTROBE_SDK_KEYS)
		thread_local_address(kstrobe_thread)->header.sides[key] = 0;
	keep_order();
}

void kstrobe_unset_all(void)
{
	memset(thread_local_address(kstrobe_thread)->header.sides, 0, KSTROBE_SDK_KEYS);
	keep_order();
}

int kstrobe_label(const char *name, const char *text)
{
	int key = kstrobe_key(name);

	if (text)
		kstrobe_set_text(key, text, strnlen(text, KSTROBE_SDK_TEXT_BYTES + 1));
	else
		kstrobe_unset(key);
	return key;
}

int kstrobe_label_number(const char *name, int64_t number)
{
	int key = kstrobe_key(name);

	kstrobe_set_number(key, number);
	return key;
}
