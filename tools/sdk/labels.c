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

/* Returns it with no value, which lasts until finish_value(). */
static inline struct kstrobe_sdk_value *begin_value(unsigned int key)
{
	/* In 32 bits, it takes one instruction less than an index would. */
	unsigned int offset = key * (unsigned int)sizeof(struct kstrobe_sdk_value);
	struct kstrobe_sdk_value *value = (void *)thread_local_address(((char *)kstrobe_thread.values)[offset]);

	value->type = 0;
	keep_order();
	return value;
}

static inline void finish_value(struct kstrobe_sdk_value *value, __u8 type, size_t length)
{
	value->length = length;
	keep_order();
	value->type = type;
}

/* For a length from @part to twice that. */
static inline void finish_text(struct kstrobe_sdk_value *value, const char *text, size_t length, size_t part)
{
	memcpy(value->bytes, text, part);
	memcpy(value->bytes + length - part, text + length - part, part);
	finish_value(value, KSTROBE_LABEL_TEXT, length);
}

static __attribute__((noinline)) void finish_cut_text(struct kstrobe_sdk_value *value, const char *text)
{
	finish_text(value, text, cut_length(text), 32);
}

void kstrobe_set_text(int key, const char *text, size_t length)
{
	struct kstrobe_sdk_value *value;

	if (__builtin_expect((unsigned int)key >= KSTROBE_SDK_KEYS, 0))
		return;
	value = begin_value(key);

	/* A call of memcpy() would cost half as much again. */
	if (length > 16) {
		if (length <= 32)
			finish_text(value, text, length, 16);
		else if (length <= KSTROBE_SDK_TEXT_BYTES)
			finish_text(value, text, length, 32);
		else
			finish_cut_text(value, text);
	} else if (length >= 8) {
		finish_text(value, text, length, 8);
	} else if (length >= 4) {
		finish_text(value, text, length, 4);
	} else if (length >= 2) {
		finish_text(value, text, length, 2);
	} else if (length) {
		finish_text(value, text, 1, 1);
	} else {
		finish_value(value, KSTROBE_LABEL_TEXT, 0);
	}
}

void kstrobe_set_number(int key, int64_t number)
{
	struct kstrobe_sdk_value *value;

	if (__builtin_expect((unsigned int)key >= KSTROBE_SDK_KEYS, 0))
		return;
	value = begin_value(key);
	memcpy(value->bytes, &number, sizeof(number));
	finish_value(value, KSTROBE_LABEL_NUMBER, sizeof(number));
}

void kstrobe_unset(int key)
{
	if ((unsigned int)key < KSTROBE_SDK_KEYS)
		begin_value(key);
}

void kstrobe_unset_all(void)
{
	for (int key = __atomic_load_n(&name_count, __ATOMIC_RELAXED); key-- > 0;)
		begin_value(key);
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
