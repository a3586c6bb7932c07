/* SPDX-License-Identifier: MIT */
/*
 * What labels.c and spans.c share. The module reads a thread's variable only while that thread stands still, so the
 * order of the thread's own instructions is all that matters there.
 */
#pragma once

#include <stddef.h>

#include "uapi/kstrobe.h"
#include "uapi/kstrobe_sdk.h"

#define HIDDEN __attribute__((visibility("hidden")))

#define keep_order() __atomic_signal_fence(__ATOMIC_SEQ_CST)

extern HIDDEN __thread struct kstrobe_thread_labels kstrobe_thread;

/* Before glibc 2.40, the first use of a TLS descriptor may spoil vector registers. So nothing is loaded before it. */
#define thread_local_address(variable)                         \
	({                                                     \
		__typeof__(&(variable)) address = &(variable); \
		__asm__("" : "+r"(address) : : "memory");      \
		address;                                       \
	})

/* It cuts between two characters. */
HIDDEN void kstrobe_value_set_text(struct kstrobe_sdk_value *value, const char *text, size_t length);
