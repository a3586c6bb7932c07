// SPDX-License-Identifier: MIT
#include <endian.h>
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

/* Of a text that is too long: as much as fits, up to a whole character. */
static size_t cut_length(const char *text)
{
	size_t length = KSTROBE_SDK_TEXT_BYTES;

	for (int i = 0; i < 3 && (text[length] & 0xc0) == 0x80; i++)
		length--;
	return length;
}

void kstrobe_value_set_text(struct kstrobe_sdk_value *value, const char *text, size_t length)
{
	length = length > sizeof(value->bytes) ? cut_length(text) : length;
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
		/* The module may read it meanwhile, but no thread has a value for it yet. */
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

static inline struct kstrobe_sdk_value *value_of(unsigned int key)
{
	/* In 32 bits, it takes one instruction less than an index would. */
	unsigned int offset = key * (unsigned int)sizeof(struct kstrobe_sdk_value);

	return (void *)thread_local_address(((char *)kstrobe_thread.values)[offset]);
}

/* One store sets the length and clears the type behind it. There is then no value until finish_value(). */
static inline void begin_value(struct kstrobe_sdk_value *value, size_t length)
{
	typedef uint16_t __attribute__((may_alias)) length_and_type;

	*(volatile length_and_type *)&value->length = htole16(length);
	keep_order();
}

static inline void finish_value(struct kstrobe_sdk_value *value, __u8 type)
{
	keep_order();
	value->type = type;
}

/* @count bytes from @skip after the start, and as many up to @skip before the end. */
static inline void copy_ends(__u8 *to, const char *text, size_t length, size_t skip, size_t count)
{
	memcpy(to + skip, text + skip, count);
	memcpy(to + length - skip - count, text + length - skip - count, count);
}

/* For a length from @part to twice that. */
static inline void put_text(struct kstrobe_sdk_value *value, const char *text, size_t length, size_t part)
{
	begin_value(value, length);
	copy_ends(value->bytes, text, length, 0, part > 16 ? 16 : part);
	if (part > 16)
		copy_ends(value->bytes, text, length, 16, 16);
	finish_value(value, KSTROBE_LABEL_TEXT);
}

static __attribute__((noinline)) void put_cut_text(struct kstrobe_sdk_value *value, const char *text)
{
	put_text(value, text, cut_length(text), 32);
}

/*
 * A call of memcpy() would cost half as much again. The more moves a length takes, the fewer tests lead to it. The hint
 * spares the shortest texts, which have the most tests, a jump to the way out.
 */
void kstrobe_set_text(int key, const char *text, size_t length)
{
	struct kstrobe_sdk_value *value;

	if (__builtin_expect((unsigned int)key >= KSTROBE_SDK_KEYS, 0))
		return;
	value = value_of(key);

	if (length > 32) {
		if (length <= KSTROBE_SDK_TEXT_BYTES)
			put_text(value, text, length, 32);
		else
			put_cut_text(value, text);
	} else if (__builtin_expect(length >= 8, 0)) {
		if (length > 16)
			put_text(value, text, length, 16);
		else
			put_text(value, text, length, 8);
	} else if (length >= 2) {
		if (length >= 4)
			put_text(value, text, length, 4);
		else
			put_text(value, text, length, 2);
	} else if (length) {
		put_text(value, text, 1, 1);
	} else {
		put_text(value, "", 0, 0);
	}
}

void kstrobe_set_number(int key, int64_t number)
{
	struct kstrobe_sdk_value *value;

	if (__builtin_expect((unsigned int)key >= KSTROBE_SDK_KEYS, 0))
		return;
	value = value_of(key);
	begin_value(value, sizeof(number));
	memcpy(value->bytes, &number, sizeof(number));
	finish_value(value, KSTROBE_LABEL_NUMBER);
}

void kstrobe_unset(int key)
{
	if ((unsigned int)key < KSTROBE_SDK_KEYS)
		begin_value(value_of(key), 0);
}

void kstrobe_unset_all(void)
{
	for (int key = __atomic_load_n(&name_count, __ATOMIC_RELAXED); key-- > 0;)
		begin_value(value_of(key), 0);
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
