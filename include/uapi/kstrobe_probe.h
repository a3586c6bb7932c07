/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * Probes: a place in the kernel or in a file, and a table of what to fetch and test when a thread passes it. The table
 * has no loop, no arithmetic and no write. Probes belong to a source of type KSTROBE_SOURCE_PROBE:
 *
 *   ADD_SOURCE, ADD_PROBE..., [ADD_EXIT...], START, [PROBE_STATS...], ...
 *
 * A hit that passes the capture's filters and the probe's tests counts. Each record is a sample with a PROBE section,
 * and weighs the hits that it stands for. After a FLUSH, the weights kept and lost add up to the hits that counted.
 */
#ifndef _UAPI_KSTROBE_PROBE_H
#define _UAPI_KSTROBE_PROBE_H

#include "kstrobe.h"

#define KSTROBE_FEATURE_PROBES (1ULL << 11)

/* A capture may have one. Its period is 1, and only its probes with _MAY_SAMPLE are ever sampled more thinly. */
#define KSTROBE_SOURCE_PROBE 8

#define KSTROBE_MAX_PROBES	 4096 /* of one capture */
#define KSTROBE_MAX_EXITS	 16384
#define KSTROBE_MAX_FETCHES	 16
#define KSTROBE_MAX_TESTS	 8
#define KSTROBE_MAX_LOADS	 2
#define KSTROBE_MAX_STRING_BYTES 256
#define KSTROBE_MAX_STRINGS	 16   /* of a list */
#define KSTROBE_MAX_VALUES_BYTES 4608 /* of one record, with each string at its limit */
#define KSTROBE_MAX_SUMMED_BYTES 128  /* the same, with _SUM */
#define KSTROBE_THREAD_SLOTS	 8

/* Where a fetch begins */
#define KSTROBE_BASE_ZERO     0
#define KSTROBE_BASE_REGISTER 1 /* index is a DWARF number; not for tracepoints */
#define KSTROBE_BASE_FIELD    2 /* index is an offset in a tracepoint's record, and the field has base_bytes */
#define KSTROBE_BASE_DYNAMIC  3 /* the same for a __data_loc field, which leads to a string in the record */
#define KSTROBE_BASE_SLOT     4 /* index is one of the thread's slots, which is zero until a probe saves to it */
#define KSTROBE_BASE_ADDRESS  5 /* of the probed instruction, in this process */
#define KSTROBE_BASE_DURATION 6 /* nanoseconds since this call's entry; for return probes with _PAIR */
#define KSTROBE_BASE_PID      7
#define KSTROBE_BASE_TID      8
#define KSTROBE_BASE_UID      9
#define KSTROBE_BASE_GID      10
#define KSTROBE_BASE_CGROUP   11
#define KSTROBE_BASE_NAME     12 /* the thread's, as a string */

#define KSTROBE_VALUE_NUMBER  0 /* recorded in 64 bits */
#define KSTROBE_VALUE_STRING  1 /* at the address or, for a field whose base_bytes is 0, in the field itself */
#define KSTROBE_VALUE_STRINGS 2 /* the address is of pointers to strings, up to a null one */

#define KSTROBE_FETCH_SIGNED	 (1U << 0) /* a number of fewer than 8 bytes */
#define KSTROBE_FETCH_KERNEL	 (1U << 1) /* memory is the kernel's too, not only the thread's; not in lockdown */
#define KSTROBE_FETCH_AT_ENTRY	 (1U << 2) /* a number, from when the call began; with _PAIR, for up to 4 fetches */
#define KSTROBE_FETCH_UNRECORDED (1U << 3) /* it serves only a test or a slot */
#define KSTROBE_FETCH_SAVE	 (1U << 4) /* once the tests have passed, a number goes into the thread's slot */

/*
 * The value is the base. Then, `loads` times, it becomes what memory holds at the value plus the next offset: a
 * pointer, but for a number's last load. A 32-bit thread's pointers have 4 bytes. The offset that follows those is then
 * added. A number is cut to `bytes`. Memory that is not there gives zero or an empty string. Only probes of files wait
 * for a page: 20 ms, or half a second for one that they have asked its file for.
 */
struct kstrobe_fetch {
	__u8 base;
	__u8 base_bytes;
	__u16 index;
	__u8 type; /* a KSTROBE_VALUE_ */
	__u8 flags;
	__u8 loads;
	__u8 slot;   /* for _SAVE */
	__u16 bytes; /* of a number: 1, 2, 4 or 8; of a string: the limit, with its zero */
	__u16 reserved[3];
	__s64 offsets[KSTROBE_MAX_LOADS + 1];
};

#define KSTROBE_TEST_EQUAL	  0 /* also for strings */
#define KSTROBE_TEST_BELOW	  1
#define KSTROBE_TEST_BELOW_SIGNED 2
#define KSTROBE_TEST_ANY_BIT	  3

#define KSTROBE_TEST_NOT (1U << 0)

/* Compares a fetched value with a constant, before the next is fetched. A list cannot be tested. */
struct kstrobe_test {
	__u8 fetch;
	__u8 type;
	__u16 flags;
	__u32 reserved;
	union {
		__u64 number;
		char text[32]; /* ended by a zero */
	};
};

#define KSTROBE_PROBE_TRACEPOINT    1
#define KSTROBE_PROBE_KERNEL	    2
#define KSTROBE_PROBE_KERNEL_RETURN 3
#define KSTROBE_PROBE_USER	    4
#define KSTROBE_PROBE_USER_RETURN   5

#define KSTROBE_PROBE_KERNEL_STACK (1U << 0)
#define KSTROBE_PROBE_USER_STACK   (1U << 1) /* as the capture takes them, with Python frames and labels */
/*
 * Hits with equal values are summed on each CPU, until their place is needed or until FLUSH. The sample then has that
 * time, and no task and no frames. It goes with neither stack, nor with _MAY_SAMPLE.
 */
#define KSTROBE_PROBE_SUM (1U << 2)
/*
 * While such probes are over the source's budget only some hits are recorded, and while the ring is half full none.
 * Each weighs the hits on its CPU since the last. FLUSH writes those that are left as a sample with no task, no frames
 * and no values.
 */
#define KSTROBE_PROBE_MAY_SAMPLE (1U << 3)
/* A return probe notes each call's entry too, also in recursion. A return whose entry was not seen is no hit. */
#define KSTROBE_PROBE_PAIR	 (1U << 4)
#define KSTROBE_PROBE_UNRECORDED (1U << 5) /* it only counts, and saves to slots */
#define KSTROBE_PROBE_IN_BODY	 (1U << 6) /* a place in a file that is not a function's entry, such as a USDT's */
/*
 * For _USER_RETURN with _PAIR. Without it, the kernel replaces the return address while a call lasts, and an exception
 * that meets that ends the program. With it, the stack stays as it is, and a call ends at one of the probe's exits.
 */
#define KSTROBE_PROBE_BY_EXITS (1U << 7)
#define KSTROBE_PROBE_NOT_OWN  (1U << 8) /* hits in the process that has added it do not count */

/*
 * ADD_PROBE comes before START, and returns the probe's index in the capture. It fails with ENOENT if there is no such
 * tracepoint or symbol, with EOPNOTSUPP if this kernel cannot probe that place, with EPERM under lockdown, and with
 * ENOSPC past the limit. The capture is then as it was. It needs CAP_SYS_ADMIN. Probes of one type, place and pid run
 * in the order in which they were added.
 *
 * If the capture has filters by then, a file is probed only in the processes that may pass them, and ADD_FILTER fails
 * with EBUSY from that attempt on. An instruction is examined only once a process maps it; if that is later and it
 * cannot be probed, it has no hits. ftrace:function counts as no tracepoint.
 */
struct kstrobe_probe {
	__u32 size;
	__u16 source;
	__u16 type;
	__u32 flags;
	__u32 max_rate_hz; /* it is detached once it is reached this often in a second on one CPU; zero for never */

	__u32 tracepoint; /* its id in tracefs */
	__s32 fd;	  /* of the file to probe, open for reading; else zero */
	__u32 pid;	  /* of the opener's: the one process in which the file is probed; or zero */
	__u16 fetch_count;
	__u16 test_count; /* all must hold */
	__u64 offset;	  /* of an instruction, in the file or from the symbol */
	__u64 semaphore;  /* the offset in the file of a USDT's counter, or zero */
	char symbol[256]; /* the kernel's, ended by a zero; MODULE:NAME for one of a module */

	struct kstrobe_fetch fetches[KSTROBE_MAX_FETCHES];
	struct kstrobe_test tests[KSTROBE_MAX_TESTS];
};

#define KSTROBE_EXIT_HERE   0 /* the hit is as if this instruction had returned */
#define KSTROBE_EXIT_MISSED 1 /* the call counts as missed */
/* A jump to a function, whose return is the hit. The kernel replaces the return address for that long. */
#define KSTROBE_EXIT_CALLEE 2
/*
 * These end no call. The first is a jump to another function that has exits of the probe's, and the second that one's
 * start. A thread that arrives there without the jump has left its call by an exception, and the call is forgotten.
 */
#define KSTROBE_EXIT_JUMP    3
#define KSTROBE_EXIT_ARRIVAL 4

/*
 * An instruction in the file of a probe with _BY_EXITS. It ends the thread's call that began with the same stack
 * pointer and return address, if there is one. ADD_EXIT fails as ADD_PROBE does, and with EEXIST for a second time.
 * At one place, plain probes run first, then entries are noted, and then exits are taken in their order.
 */
struct kstrobe_exit {
	__u32 size;
	__u32 probe;
	__u32 type;
	__u32 reserved;
	__u64 offset;
};

#define KSTROBE_PROBE_DETACHED (1U << 0) /* for its rate */
/* At START or at a STATS, its tracepoint had a BPF program. Those can hide hits, which are then not even missed. */
#define KSTROBE_PROBE_OBSCURED (1U << 1)

/* Totals since START, over all CPUs. */
struct kstrobe_probe_stats {
	__u32 size;
	__u32 probe; /* in */
	__u32 flags;
	__u32 reserved;
	__u64 hits;   /* that counted */
	__u64 missed; /* reached and not looked at: within another probe, or with no room for a pair or a slot */
};

#define KSTROBE_IOC_ADD_PROBE	_IOW(KSTROBE_IOC_MAGIC, 12, __u32)  /* struct kstrobe_probe */
#define KSTROBE_IOC_PROBE_STATS _IOWR(KSTROBE_IOC_MAGIC, 13, __u32) /* struct kstrobe_probe_stats */
#define KSTROBE_IOC_ADD_EXIT	_IOW(KSTROBE_IOC_MAGIC, 14, __u32)  /* struct kstrobe_exit */

#define KSTROBE_SECTION_PROBE 10

/*
 * Followed by the recorded values in their order. A number has 8 bytes. A string is ended by a zero, and padded with
 * zeros to a multiple of 8. A list is a number, and that many strings.
 *
 * At a function's entry, the sample's first frame is that instruction and the second is its caller. At a return, the
 * first frame is in the caller. No frame is a return probe's trampoline.
 */
struct kstrobe_probe_hit {
	struct kstrobe_section section;
	__u32 probe;
	__u32 reserved;
};

#ifndef __cplusplus
_Static_assert(sizeof(struct kstrobe_fetch) == 40, "layout");
_Static_assert(sizeof(struct kstrobe_test) == 40, "layout");
_Static_assert(sizeof(struct kstrobe_probe) == 1264, "layout");
_Static_assert(sizeof(struct kstrobe_exit) == 24, "layout");
_Static_assert(sizeof(struct kstrobe_probe_stats) == 32, "layout");
_Static_assert(sizeof(struct kstrobe_probe_hit) == 16, "layout");
#endif

#endif
