/* SPDX-License-Identifier: MIT */
/*
 * What libkstrobe-heap.so tells a tracer, by two USDTs whose arguments have 8 bytes each:
 *
 *   allocated(address, size, weight, usual)   after a sampled allocation, which stands for `weight` bytes. That is
 *                                             above `usual` while samples come too fast. The address is zero if the
 *                                             library has no room to remember the block.
 *   freed(address)                            before a sampled block is freed
 */
#ifndef _UAPI_KSTROBE_HEAP_H
#define _UAPI_KSTROBE_HEAP_H

#define KSTROBE_HEAP_LIBRARY  "libkstrobe-heap.so"
#define KSTROBE_HEAP_PROVIDER "kstrobe_heap"

/* Bytes for each sample. A value that is no plain number within the limits counts as the default. */
#define KSTROBE_HEAP_PERIOD_VARIABLE "KSTROBE_HEAP_PERIOD"
#define KSTROBE_HEAP_DEFAULT_PERIOD  (1ULL << 19)
#define KSTROBE_HEAP_MAX_PERIOD	     (1ULL << 40)

/* A process that is a burst ahead of this many samples a second gets fewer, which weigh more. */
#define KSTROBE_HEAP_MAX_RATE_HZ 2000
#define KSTROBE_HEAP_BURST	 2000

#endif
