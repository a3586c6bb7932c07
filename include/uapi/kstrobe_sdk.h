/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* What the SDK keeps in a program's memory for kstrobe to read. A change of layout needs a new magic number. */
#ifndef _UAPI_KSTROBE_SDK_H
#define _UAPI_KSTROBE_SDK_H

#include <linux/types.h>

#define KSTROBE_SDK_MAGIC      0x31c7e5b0d24f6b9aULL
#define KSTROBE_SDK_KEYS       16
#define KSTROBE_SDK_TEXT_BYTES 62

struct kstrobe_sdk_value {
	__u8 bytes[KSTROBE_SDK_TEXT_BYTES];
	__u8 length;
	__u8 type; /* KSTROBE_LABEL_TEXT or _NUMBER; zero while there is no value, or it is being written */
};

/* The thread's request: its outermost span. */
struct kstrobe_thread_span {
	__u64 ring; /* the address of the process's struct kstrobe_span_ring, or zero */
	__u32 tid;  /* as the thread itself knows it */
	__u32 reserved;
	__u64 serial; /* unique in the ring, and written last; while it is zero, the rest means nothing */
	__u64 id;
	__u64 begin_ns;
	struct kstrobe_sdk_value name;
};

/*
 * A thread-local variable, which is read only while its thread stands still. It is found by the magic number in its
 * file's TLS image.
 */
struct kstrobe_thread_labels {
	struct kstrobe_thread_header {
		__u64 magic;
		__u64 keys; /* the address of their names, which are values too, and end at the first that is none */
		struct kstrobe_thread_span span;
	} header;
	struct kstrobe_sdk_value values[KSTROBE_SDK_KEYS];
};

#define KSTROBE_SPAN_RING_NAME "kstrobe-spans"
#define KSTROBE_SPAN_SLOTS     16384

/* Times are CLOCK_MONOTONIC, in the program's time namespace. */
struct kstrobe_ended_span {
	__u64 position; /* one more than its place in the order of all; zero while it is written */
	__u64 serial;	/* of the request that it is or, with a depth above zero, is part of */
	__u64 id;
	__u64 begin_ns;
	__u64 end_ns;
	__u32 tid;
	__u32 depth;
	__u64 reserved[2];
	struct kstrobe_sdk_value name;
};

/* All of a memfd, which is sealed against shrinking. Any thread writes, over the oldest span, and none waits. */
struct kstrobe_span_ring {
	__u64 magic;
	__u32 pid; /* as the process itself knows it */
	__u32 reserved[13];
	__u64 head; /* how many spans have been given a place */
	__u64 last_serial;
	__u64 padding[6];
	struct kstrobe_ended_span slots[KSTROBE_SPAN_SLOTS];
};

#ifndef __cplusplus
_Static_assert(sizeof(struct kstrobe_thread_span) == 104, "layout");
_Static_assert(sizeof(struct kstrobe_thread_labels) == 1144, "layout");
_Static_assert(sizeof(struct kstrobe_ended_span) == 128, "layout");
_Static_assert(sizeof(struct kstrobe_span_ring) == 128 * (KSTROBE_SPAN_SLOTS + 1), "layout");
#endif

#endif
