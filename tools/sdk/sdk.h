/* SPDX-License-Identifier: MIT */
/*
 * Labels and spans, which kstrobe adds to the calling thread's samples. Build with `pkg-config kstrobe-sdk`.
 *
 * Any thread may call any of these, but no signal handler. They work alike whether or not a profiler runs. None makes a
 * system call, but for a thread's first span. Text is UTF-8, is copied, and is cut after 62 bytes.
 */
#ifndef KSTROBE_SDK_H
#define KSTROBE_SDK_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 6
#define KSTROBE_DIRECT __attribute__((noplt))
#else
#define KSTROBE_DIRECT
#endif

#ifdef __cplusplus
extern "C" {
#endif

/*
 * The key with this name, which is the same in all threads. A process has at most 16. Returns -1 with errno ENOSPC
 * for one more, or EINVAL for a name that is empty or longer than 62 bytes. The next three ignore such a key.
 */
int kstrobe_key(const char *name);

KSTROBE_DIRECT void kstrobe_set_text(int key, const char *text, size_t length);
KSTROBE_DIRECT void kstrobe_set_number(int key, int64_t number);
void kstrobe_unset(int key);
void kstrobe_unset_all(void);

/* The same by name, which costs a search. A text of NULL unsets the label. They return what kstrobe_key() does. */
int kstrobe_label(const char *name, const char *text);
int kstrobe_label_number(const char *name, int64_t number);

/*
 * A thread's outermost span is its request. Meanwhile its samples have the name as their `endpoint`, and the id, unless
 * that is 0, as their `request.id`. Spans inside it show in timelines, down to a depth of 8.
 */
void kstrobe_span_begin(const char *name, uint64_t id);
void kstrobe_span_end(void);

struct kstrobe_request {
	uint64_t opaque[16];
};

/*
 * For event loops and pools: the first takes the thread's request off it, and ends the spans inside. The request's time
 * runs on, and the second puts it on the same or another thread. A request that that thread has is ended first.
 */
void kstrobe_request_suspend(struct kstrobe_request *saved);
void kstrobe_request_resume(const struct kstrobe_request *saved);

#ifdef __cplusplus
}
#endif

#endif
