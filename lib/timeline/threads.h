/* SPDX-License-Identifier: GPL-2.0 */
/* The threads of a timeline: those that have samples with times, and those that woke them. */
#pragma once

#include "lib/profile.h"

struct timed_thread {
	guint32 index;
	gint64 pid, tid;
	const char *host, *name, *executable; /* as of its last sample; any may be empty */
	gint64 named_unix_ns;
};

typedef struct timed_threads {
	GPtrArray *all; /* by host and tid */
	/* By label set, if a sample with a time has it. Most have no waker. */
	const struct timed_thread **owners, **wakers;
} TimedThreads;

/* Without @tells_hosts_apart, a tid is one thread on all hosts. */
TimedThreads *timed_threads_create(const Profile *profile, const GPtrArray *series, gboolean tells_hosts_apart);
void timed_threads_destroy(TimedThreads *threads);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TimedThreads, timed_threads_destroy)

/* The name of its executable, or NULL for a thread of the kernel's or an unknown one. */
char *timed_thread_program(const struct timed_thread *thread);

/* Whether a label says no more than which thread it is. */
gboolean timed_thread_has_key(const char *key);
