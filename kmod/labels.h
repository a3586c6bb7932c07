/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads a thread's labels from its thread-local storage in current->mm, in any context. The thread stands still, and
 * each format is written so that it is whole at every instruction. Nothing that is read is trusted.
 */
#ifndef KSTROBE_LABELS_H
#define KSTROBE_LABELS_H

#include "process_table.h"

/* Writes a section at @to and returns its end, or returns @to if the thread has no labels. */
void *labels_read(const struct process_table *table, const struct kstrobe_sample *sample, unsigned long thread_pointer,
		  void *to);

#endif
