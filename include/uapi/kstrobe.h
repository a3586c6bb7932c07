/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The interface of /dev/kstrobe. One open file is one capture:
 *
 *   HELLO, [CONFIGURE], ADD_SOURCE..., [ADD_FILTER...], START, mmap and poll, [FLUSH...], [STOP], close
 *
 * Each ioctl argument begins with its size and grows only at its end. The module accepts a longer argument than it
 * knows if the excess is zero (else E2BIG), and never writes past the size given. Unknown flags and types, and
 * reserved fields that are not zero, are refused with EINVAL. Readers skip records and sections of unknown types.
 */
#ifndef _UAPI_KSTROBE_H
#define _UAPI_KSTROBE_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define KSTROBE_DEVICE "/dev/kstrobe"

/* Additions raise the minor version. Two sides work together only if their major and record versions are equal. */
#define KSTROBE_API_MAJOR      1
#define KSTROBE_API_MINOR      0
#define KSTROBE_RECORD_VERSION 1

#define KSTROBE_MAX_CAPTURES	   64 /* open files, on the whole host */
#define KSTROBE_MAX_SOURCES	   16
#define KSTROBE_MAX_CGROUPS	   16
#define KSTROBE_MAX_FREQUENCY_HZ   50000
#define KSTROBE_MAX_PERIOD	   (1ULL << 40)
#define KSTROBE_MIN_PMU_PERIOD	   128 /* a shorter one is raised to this */
#define KSTROBE_MAX_KERNEL_FRAMES  256
#define KSTROBE_MAX_USER_FRAMES	   8192
#define KSTROBE_MAX_STACK_BYTES	   (64U << 10) /* copied for one sample */
#define KSTROBE_MAX_REGISTERS	   32
#define KSTROBE_MIN_RING_BYTES	   (64U << 10)
#define KSTROBE_MAX_RING_BYTES	   (256U << 20)
#define KSTROBE_MAX_BUDGET_PPM	   500000
#define KSTROBE_MAX_ARGUMENT_BYTES 4096

#define KSTROBE_DEFAULT_USER_FRAMES 1024
#define KSTROBE_DEFAULT_RING_BYTES  (512U << 10)
#define KSTROBE_DEFAULT_BUDGET_PPM  50000

/* Control */

#define KSTROBE_FEATURE_TIMER	       (1ULL << 0)
#define KSTROBE_FEATURE_COUNTER	       (1ULL << 1)
#define KSTROBE_FEATURE_SWITCH	       (1ULL << 2)
#define KSTROBE_FEATURE_PROCESS_FILTER (1ULL << 3)
#define KSTROBE_FEATURE_CGROUP_FILTER  (1ULL << 4)
#define KSTROBE_FEATURE_COPY_STACK     (1ULL << 5)
#define KSTROBE_FEATURE_HOLD_PROGRAMS  (1ULL << 6)
#define KSTROBE_FEATURE_PYTHON	       (1ULL << 7)
#define KSTROBE_FEATURE_WAITS	       (1ULL << 8) /* the sources WAIT, WAKEUP and CONTENTION, and FLUSH */
#define KSTROBE_FEATURE_COUNT	       (1ULL << 9)
#define KSTROBE_FEATURE_LABELS	       (1ULL << 10)
#define KSTROBE_FEATURE_BRANCHES       (1ULL << 12) /* the module knows of them; the machine may have none */

/*
 * Must succeed before any other ioctl, or they fail with EPROTO. If the caller's major version is not the module's, it
 * fails with EPROTO itself, but still says what the module speaks. This much of it is the same in every version.
 */
struct kstrobe_hello {
	__u32 size;
	__u16 api_major;      /* in: the caller's; out: the module's */
	__u16 api_minor;      /* the same */
	__u32 record_version; /* out, as is all below */
	__u32 running;	      /* captures that are sampling now, on the whole host */
	__u64 features;
	__u32 cpu_count; /* CPU numbers are below this, whether online or not */
	__u32 reserved;
	char version[32]; /* of the kstrobe release */
};

#define KSTROBE_CONFIG_COPY_STACK    (1U << 0) /* samples get the registers and the used part of the user stack */
#define KSTROBE_CONFIG_HOLD_PROGRAMS (1U << 1) /* for OPEN_PROGRAM */

/* Zero in any field asks for its default. */
struct kstrobe_config {
	__u32 size;
	__u32 flags;
	__u32 ring_bytes;  /* for each CPU; a power of two that holds two of the largest samples */
	__u32 user_frames; /* the depth limit */
};

#define KSTROBE_SOURCE_TIMER   1 /* weights are nanoseconds */
#define KSTROBE_SOURCE_COUNTER 2 /* a perf event; weights are events */
#define KSTROBE_SOURCE_SWITCH  3 /* sched_switch, sampled on the outgoing task; weights are switches */

/*
 * The weights of these three are nanoseconds of waiting, and so is their period. A wait as long as the period is always
 * sampled, and a shorter one with a chance in proportion. Each sample has a WAIT section.
 */
#define KSTROBE_SOURCE_WAIT	  4 /* from when a thread leaves the CPU until it is back */
#define KSTROBE_SOURCE_WAKEUP	  5 /* until it is woken; a sample of the waker comes first */
#define KSTROBE_SOURCE_CONTENTION 6 /* for a lock of the kernel's */

/*
 * What a perf event counts while each thread runs, in samples that have a RUN section and no frames. It has no period.
 * Here PERF_COUNT_SW_TASK_CLOCK is an event too, and _CGROUP_SWITCHES is none.
 */
#define KSTROBE_SOURCE_COUNT 7

#define KSTROBE_SOURCE_EXCLUDE_USER (1U << 0) /* take no sample in user mode */
#define KSTROBE_SOURCE_EXCLUDE_KERNEL                                                                               \
	(1U << 1)			      /* not with EXCLUDE_USER; neither is for waits, nor this for switches \
					       */
#define KSTROBE_SOURCE_EXCLUDE_IDLE (1U << 2) /* interrupts that an idle CPU serves are still sampled */
#define KSTROBE_SOURCE_ONLY_FUTEXES (1U << 3) /* for WAIT */
#define KSTROBE_SOURCE_EACH_SWITCH  (1U << 4) /* for COUNT: runs are summed only while it is over its budget */
#define KSTROBE_SOURCE_BRANCHES	    (1U << 5) /* for a PMU's COUNTER, with EXCLUDE_KERNEL: a BRANCHES section */

/*
 * ADD_SOURCE returns the source's index. It refuses a counter that this machine cannot sample with ENOENT, and one
 * source too many with ENOSPC. START fails with EBUSY if the PMU has no counter left, and with ENOMEM if the rings of
 * all captures would pass an eighth of the memory. Either is like STOP.
 */
struct kstrobe_source {
	__u32 size;
	__u32 type;
	__u32 flags;
	__u32 budget_ppm;   /* the share of each CPU above which the period is lengthened; zero for the default */
	__u64 period;	    /* the mean weight of a sample, or */
	__u32 frequency_hz; /* samples a second on each busy CPU; set exactly one of the two */
	__u32 event_type;   /* counters: PERF_TYPE_HARDWARE, _SOFTWARE (but not its clocks), _HW_CACHE or _RAW */
	__u64 event_config;
};

#define KSTROBE_FILTER_PROCESS 1 /* a pid of the opener's: its threads and descendants, present and future */
#define KSTROBE_FILTER_CGROUP  2 /* a descriptor of a cgroup2 folder: that cgroup and those below it */

/* A task is sampled if it passes any one filter, or if there is none. */
struct kstrobe_filter {
	__u32 size;
	__u32 type;
	__s32 value;
	__u32 flags; /* none yet */
};

#define KSTROBE_LOSS_RING_FULL 0
#define KSTROBE_LOSS_BAD_TAIL  1 /* the ring was full, and its tail held a value that no reader can have reached */
#define KSTROBE_LOSS_NESTED    2 /* the source fired before its last sample was written */
#define KSTROBE_LOSS_NO_PMU    3 /* times that a CPU was found without its counter; the weight is unknown */
#define KSTROBE_LOSS_PMU_LIMIT 4 /* times that perf_event_max_sample_rate paused the counter; the weight is unknown */
#define KSTROBE_LOSS_NO_MEMORY 5 /* times that a CPU came online and got no ring; the weight is unknown */
#define KSTROBE_LOSS_NO_SLOT   6 /* times that the table of waiting threads was full; the weight is unknown */
#define KSTROBE_LOSS_OTHER     7 /* none yet: the sum of the causes that a later version adds at the end of the stats */
#define KSTROBE_LOSS_CAUSES    8

struct kstrobe_tally {
	__u64 samples;
	__u64 weight;
};

/* One source's totals since START, over all CPUs. Asking also restarts counters that were pushed off the PMU. */
struct kstrobe_stats {
	__u32 size;
	__u32 source; /* in */
	struct kstrobe_tally kept;
	struct kstrobe_tally lost[KSTROBE_LOSS_CAUSES];
	__u64 throttled; /* samples taken at a period that the budget had lengthened */
	__u64 cost_ns;	 /* spent taking samples */
	__u64 bad_tails; /* times that any ring of the capture had an impossible tail, which was then ignored */
};

#define KSTROBE_CPU_ONLINE   (1U << 0)
#define KSTROBE_CPU_HAS_RING (1U << 1) /* from the first time it is online after START, until close */

/* poll gives POLLPRI from when a CPU comes online until the next CPU_STATE, for any CPU. */
struct kstrobe_cpu_state {
	__u32 size;
	__u32 cpu; /* in */
	__u32 flags;
	__u32 generation; /* how often it has come online, START included */
};

#define KSTROBE_PROGRAM_MOUNT                                                                  \
	(1U << 0) /* not the executable, but the root of its mount, where its libraries may be \
		   */

/*
 * A sampled process's executable is held for 2 to 3.5 seconds after the sample, so that it can be read even if the
 * process has ended and the file was deleted. OPEN_PROGRAM needs CAP_SYS_ADMIN, and returns an O_PATH descriptor. It
 * fails with ENOENT if the file is no longer held or, unless its mount is asked for, has been written to. A source
 * holds at most 1024 files for each CPU.
 */
struct kstrobe_program {
	__u32 size;
	__u32 flags;
	__u32 program_id; /* from a sample */
	__u32 reserved;
};

/* Where a 64-bit CPython keeps what leads to a thread's frames. Each is an offset in the structure that it names. */
struct kstrobe_python_layout {
	__u16 runtime_interpreters;
	__u16 interpreter_next;
	__u16 interpreter_threads;
	__u16 thread_next;
	__u16 thread_id;    /* pthread_self() */
	__u16 thread_frame; /* the innermost frame or, with _CFRAMES, cframe */
	__u16 cframe_frame;
	__u16 cframe_previous;
	__u16 frame_previous;
	__u16 frame_code;
	__u16 frame_instruction;
	__u16 frame_owner; /* a byte; from entry_owner up, it marks where C called the interpreter */
	__u16 code_first_line;
	__u16 code_name;
	__u16 code_file;
	__u16 code_lines;
	__u16 code_instructions;
	__u16 bytes_length;
	__u16 bytes_data;
	__u16 string_length;
	__u16 string_state;
	__u16 string_ascii_data;
	__u16 string_other_data;
	__u8 string_kind_bit; /* not an offset: in the state, the first of kind (3 bits), compact and ascii */
	__u8 entry_owner;     /* not an offset */
};

#define KSTROBE_PYTHON_BY_PROGRAM (1U << 0) /* id is a program_id, and runtime counts from the start of its code */
#define KSTROBE_PYTHON_CFRAMES	  (1U << 1)
#define KSTROBE_PYTHON_ENTRY_RUNS (1U << 2) /* the frame that marks an entry is a real one; only with _CFRAMES */

/*
 * From ADD_PYTHON on, samples of these processes get their thread's Python frames. It needs CONFIG_COPY_STACK, and
 * works after START too. The table has a fixed size, and a new row may push out an old one.
 */
struct kstrobe_python {
	__u32 size;
	__u32 flags;
	__u32 id; /* an origin_id, from a sample */
	__u32 reserved;
	__u64 runtime; /* the address of _PyRuntime */
	struct kstrobe_python_layout layout;
};

#define KSTROBE_LABELS_SDK     0 /* the variable is a struct kstrobe_thread_labels */
#define KSTROBE_LABELS_CUSTOM  1 /* it is custom_labels_current_set, of Polar Signals' ABI, version 1 */
#define KSTROBE_LABELS_OTEL    2 /* it is OpenTelemetry's otel_thread_ctx_v1 */
#define KSTROBE_LABELS_FORMATS 3

/* A thread's variable lies at offset from */
#define KSTROBE_TLS_POINTER    0 /* its thread pointer */
#define KSTROBE_TLS_OFFSET     1 /* that, plus the word in the slot */
#define KSTROBE_TLS_DESCRIPTOR 2 /* what the TLS descriptor in the slot leads to */
#define KSTROBE_TLS_MODULE     3 /* the block, in glibc's vector, of the module whose id is in the slot */

#define KSTROBE_LABELS_BY_PROGRAM (1U << 0) /* id is a program_id */

/* From ADD_LABELS on, samples of these 64-bit processes get their thread's labels. It is kept as ADD_PYTHON is. */
struct kstrobe_labels {
	__u32 size;
	__u32 flags;
	__u32 id; /* an origin_id, from a sample */
	__u16 format;
	__u16 access; /* a KSTROBE_TLS_ value */
	__u64 slot;   /* an address in the process's GOT */
	__s64 offset;
};

#define KSTROBE_FLUSH_LAST (1U << 0) /* STOP will follow, so leave nothing for later */

/*
 * FLUSH writes what the sources have seen and not yet recorded: counts, and waits that are still open, up to now. It
 * returns 1 if the rings must be drained and FLUSH repeated, and 0 once it is through. The next FLUSH with the same
 * flags is that repeat, however late it comes, and does not go back to what is done. A thread that has been runnable
 * for less than a second is left for later; if not, its sample has no frames.
 */
struct kstrobe_flush {
	__u32 size;
	__u32 flags;
};

#define KSTROBE_IOC_MAGIC	 0xC5
#define KSTROBE_IOC_HELLO	 _IOWR(KSTROBE_IOC_MAGIC, 0, __u32) /* struct kstrobe_hello */
#define KSTROBE_IOC_CONFIGURE	 _IOW(KSTROBE_IOC_MAGIC, 1, __u32)  /* struct kstrobe_config */
#define KSTROBE_IOC_ADD_SOURCE	 _IOW(KSTROBE_IOC_MAGIC, 2, __u32)  /* struct kstrobe_source */
#define KSTROBE_IOC_ADD_FILTER	 _IOW(KSTROBE_IOC_MAGIC, 3, __u32)  /* struct kstrobe_filter */
#define KSTROBE_IOC_START	 _IO(KSTROBE_IOC_MAGIC, 4)	    /* the three above then fail with EBUSY */
#define KSTROBE_IOC_STOP	 _IO(KSTROBE_IOC_MAGIC, 5)	    /* for good; rings and totals stay readable */
#define KSTROBE_IOC_STATS	 _IOWR(KSTROBE_IOC_MAGIC, 6, __u32) /* struct kstrobe_stats */
#define KSTROBE_IOC_CPU_STATE	 _IOWR(KSTROBE_IOC_MAGIC, 7, __u32) /* struct kstrobe_cpu_state */
#define KSTROBE_IOC_OPEN_PROGRAM _IOW(KSTROBE_IOC_MAGIC, 8, __u32)  /* struct kstrobe_program */
#define KSTROBE_IOC_ADD_PYTHON	 _IOW(KSTROBE_IOC_MAGIC, 9, __u32)  /* struct kstrobe_python */
#define KSTROBE_IOC_ADD_LABELS	 _IOW(KSTROBE_IOC_MAGIC, 10, __u32) /* struct kstrobe_labels */
#define KSTROBE_IOC_FLUSH	 _IOW(KSTROBE_IOC_MAGIC, 11, __u32) /* struct kstrobe_flush */

/*
 * Rings
 *
 * Map a CPU's control page (one page, writable) and its data (twice ring_bytes, read-only), both MAP_SHARED. The data
 * appears twice in a row, so that a record is contiguous even where it wraps. Positions count bytes since START; the
 * record at a position begins at that position modulo ring_bytes. poll gives POLLIN when a ring is a quarter full or,
 * after STOP, not empty, and POLLERR while a tail is impossible.
 */
#define KSTROBE_MMAP_CONTROL(cpu) ((__u64)(cpu) << 32)
#define KSTROBE_MMAP_DATA(cpu)	  (KSTROBE_MMAP_CONTROL(cpu) + (1ULL << 31))

struct kstrobe_ring_control {
	__u64 head; /* written by the module and never read back; load it with acquire order */
	__u64 reserved[15];
	__u64 tail; /* written by the reader, with release order */
};

#define KSTROBE_RECORD_SAMPLE	   1
#define KSTROBE_RECORD_PYTHON_CODE 2

struct kstrobe_record {
	__u32 size; /* a multiple of 8, this header included */
	__u16 type;
	__u16 source;
	__u64 time_ns; /* CLOCK_MONOTONIC, outside any time namespace */
};

/* Both ids are zero for the idle task, and for tasks outside the opener's pid namespace. */
struct kstrobe_task {
	__u32 pid;
	__u32 tid;
	char name[16]; /* any bytes, ended by a zero */
};

#define KSTROBE_SAMPLE_TRUNCATED	 (1U << 0) /* user frames beyond the depth limit were left out */
#define KSTROBE_SAMPLE_INCOMPLETE	 (1U << 1) /* the user walk broke off before the stack's first frame */
#define KSTROBE_SAMPLE_KERNEL_TRUNCATED	 (1U << 2)
#define KSTROBE_SAMPLE_KERNEL_INCOMPLETE (1U << 3)
#define KSTROBE_SAMPLE_AT_ENTRY		 (1U << 4) /* the second user frame is a caller that is in no frame record */

/*
 * Followed by kernel_frames and then user_frames addresses of 64 bits, each stack innermost first: where it stopped,
 * and then return addresses. Sections fill the rest of the record.
 */
struct kstrobe_sample {
	struct kstrobe_record record;
	__u64 weight;
	struct kstrobe_task task;
	__u64 cgroup_id; /* the inode number of its cgroup2 folder */
	__u32 image_id;	 /* changes at exec and when the pid is used again; zero if there are no user frames */
	__u32 flags;
	__u16 kernel_frames;
	__u16 user_frames;
	__u32 program_id; /* a hash of its executable's inode, size and time; zero with image_id, as is the next */
	__u32 origin_id;  /* shared by a process and its forks, until they exec, so their libraries lie alike */
	__u32 reserved;
};

#define KSTROBE_SECTION_SWITCH		  1
#define KSTROBE_SECTION_REGISTERS	  2
#define KSTROBE_SECTION_STACK		  3
#define KSTROBE_SECTION_INTERRUPTED_STACK 4 /* the one that a handler on an alternate signal stack has left */
#define KSTROBE_SECTION_PYTHON		  5
#define KSTROBE_SECTION_WAIT		  6
#define KSTROBE_SECTION_WAKER		  7
#define KSTROBE_SECTION_RUN		  8
#define KSTROBE_SECTION_LABELS		  9
#define KSTROBE_SECTION_BRANCHES	  11

struct kstrobe_section {
	__u32 size; /* a multiple of 8, this header included */
	__u32 type; /* below 1 << 31 */
};

/* Why the outgoing task left the CPU */
#define KSTROBE_SWITCH_PREEMPTED 1 /* it could have run on, or it yielded */
#define KSTROBE_SWITCH_SLEEP	 2 /* a wait that a signal would end, or a kernel thread with no work */
#define KSTROBE_SWITCH_BLOCKED	 3 /* an uninterruptible wait */
#define KSTROBE_SWITCH_IO	 4 /* a wait that counts as iowait */
#define KSTROBE_SWITCH_STOPPED	 5 /* by a signal, a tracer or the freezer, or parked */
#define KSTROBE_SWITCH_EXIT	 6

struct kstrobe_switch {
	struct kstrobe_section section;
	struct kstrobe_task next;
	__u32 reason;
	__u32 reserved;
};

#define KSTROBE_LOCK_FUTEX	  1
#define KSTROBE_LOCK_SPINLOCK	  2
#define KSTROBE_LOCK_RWLOCK	  3
#define KSTROBE_LOCK_MUTEX	  4
#define KSTROBE_LOCK_RT_MUTEX	  5
#define KSTROBE_LOCK_RWSEM	  6
#define KSTROBE_LOCK_PERCPU_RWSEM 7
#define KSTROBE_LOCK_SEMAPHORE	  8

/* The wait, or the part of it since START or the last FLUSH, ends at the record's time. */
struct kstrobe_wait {
	struct kstrobe_section section;
	__u64 duration_ns;
	__u64 runnable_ns;  /* the end of that, in which the thread wanted a CPU */
	__u64 wakeup_id;    /* of the waker's sample, or zero */
	__u32 waker_tid;    /* zero if it was an interrupt, or there was none */
	__u16 reason;	    /* a KSTROBE_SWITCH_ value; zero for contention */
	__u16 lock_kind;    /* or zero */
	__u64 lock;	    /* a futex's address, or a hash of a kernel lock's that differs by capture */
	char lock_name[48]; /* of a kernel lock that has one; ended by a zero */
};

/* Its sample has no weight, and is not counted among the kept or the lost. */
struct kstrobe_waker {
	struct kstrobe_section section;
	__u64 wakeup_id;
	__u32 is_interrupt; /* the sample's task was only interrupted, and has no part in it */
	__u32 reserved;
};

/* The last of the runs ends at the record's time, so a sum may come after records with later times. */
struct kstrobe_run {
	struct kstrobe_section section;
	__u64 duration_ns;
};

#define KSTROBE_MAX_BRANCHES 64

#define KSTROBE_BRANCH_UNKNOWN 0 /* the PMU's driver does not say */
#define KSTROBE_BRANCH_JUMP    1
#define KSTROBE_BRANCH_CALL    2
#define KSTROBE_BRANCH_RETURN  3
#define KSTROBE_BRANCH_OTHER   4 /* into or out of the kernel, or a transaction's abort */

/* A BRANCHES section holds these: the last branches that were taken in user mode, the newest first. */
struct kstrobe_branch {
	__u64 from; /* zero in place of an address of the kernel's, as is the next */
	__u64 to;
	__u32 type;
	__u32 reserved;
};

#define KSTROBE_MAX_LABELS	     32 /* of one format */
#define KSTROBE_MAX_LABEL_KEY_BYTES  64
#define KSTROBE_MAX_LABEL_TEXT_BYTES 256
#define KSTROBE_MAX_OTEL_BYTES	     1024
#define KSTROBE_MAX_LABELS_BYTES     4096 /* the section */

#define KSTROBE_LABEL_TEXT   1
#define KSTROBE_LABEL_NUMBER 2 /* signed, of 64 bits */
#define KSTROBE_LABEL_SPAN   3 /* no key; a struct kstrobe_thread_span */
#define KSTROBE_LABEL_OTEL   4 /* no key; a valid thread context record */

/*
 * A LABELS section holds these, each followed by its key and its value, with no padding, up to its end or a type of
 * zero. Both are any bytes, cut at their limits. Of labels with one key, the first counts.
 */
struct kstrobe_label {
	__u8 type;
	__u8 key_bytes;
	__u16 value_bytes;
};

#define KSTROBE_MACHINE_X86_64 1 /* 16 registers */
#define KSTROBE_MACHINE_X86_32 2 /* 8 */
#define KSTROBE_MACHINE_ARM64  3 /* 32 */

/* Followed by the general registers of user mode, 64 bits each, by DWARF number. The first user frame is the pc. */
struct kstrobe_registers {
	struct kstrobe_section section;
	__u32 machine;
	__u32 reserved;
};

/* Followed by the bytes from address on. Pages that were not in memory are zeros. */
struct kstrobe_stack {
	struct kstrobe_section section;
	__u64 address;
};

#define KSTROBE_PYTHON_FRAME 1
#define KSTROBE_PYTHON_ENTRY 2 /* the frames before it, back to the last entry, run in one native frame */

struct kstrobe_python_step {
	__u64 value;  /* a frame's code id; for an entry, an address within the native frame */
	__u32 offset; /* of a frame's instruction in its code, in bytes; unchecked, and -2 before the first */
	__u32 type;
};

/* Followed by steps, innermost first, as many as the depth limit and one more. */
struct kstrobe_python_stack {
	struct kstrobe_section section;
	__u32 flags; /* KSTROBE_SAMPLE_TRUNCATED or _INCOMPLETE */
	__u32 reserved;
};

#define KSTROBE_PYTHON_CODE_SECONDS    18
#define KSTROBE_MAX_PYTHON_TEXT_BYTES  2048
#define KSTROBE_MAX_PYTHON_LINES_BYTES 16384

/*
 * What a code id stands for. It comes before a sample that has the id, in the same ring, by no more than
 * KSTROBE_PYTHON_CODE_SECONDS; or, if that sample had very many new ones, after it. Followed by the function's
 * qualified name, its file and CPython's table of locations, with no padding between them. Each is cut at its limit,
 * and empty if it was not in memory.
 */
struct kstrobe_python_code {
	struct kstrobe_record record;
	__u64 code_id;
	__s32 first_line;
	__u16 name_bytes;
	__u16 file_bytes;
	__u16 lines_bytes;
	__u8 name_width; /* bytes for each code point: 1, 2 or 4 */
	__u8 file_width;
	__u32 reserved;
};

#ifndef __cplusplus
_Static_assert(sizeof(struct kstrobe_labels) == 32, "layout");
_Static_assert(sizeof(struct kstrobe_flush) == 8, "layout");
_Static_assert(sizeof(struct kstrobe_wait) == 96, "layout");
_Static_assert(sizeof(struct kstrobe_waker) == 24, "layout");
_Static_assert(sizeof(struct kstrobe_run) == 16, "layout");
_Static_assert(sizeof(struct kstrobe_branch) == 24, "layout");
_Static_assert(sizeof(struct kstrobe_label) == 4, "layout");
_Static_assert(sizeof(struct kstrobe_hello) == 64, "layout");
_Static_assert(sizeof(struct kstrobe_config) == 16, "layout");
_Static_assert(sizeof(struct kstrobe_source) == 40, "layout");
_Static_assert(sizeof(struct kstrobe_filter) == 16, "layout");
_Static_assert(sizeof(struct kstrobe_stats) == 176, "layout");
_Static_assert(sizeof(struct kstrobe_cpu_state) == 16, "layout");
_Static_assert(sizeof(struct kstrobe_ring_control) == 136, "layout");
_Static_assert(sizeof(struct kstrobe_sample) == 80, "layout");
_Static_assert(sizeof(struct kstrobe_switch) == 40, "layout");
_Static_assert(sizeof(struct kstrobe_registers) == 16, "layout");
_Static_assert(sizeof(struct kstrobe_stack) == 16, "layout");
_Static_assert(sizeof(struct kstrobe_program) == 16, "layout");
_Static_assert(sizeof(struct kstrobe_python) == 72, "layout");
_Static_assert(sizeof(struct kstrobe_python_step) == 16, "layout");
_Static_assert(sizeof(struct kstrobe_python_stack) == 16, "layout");
_Static_assert(sizeof(struct kstrobe_python_code) == 40, "layout");
#endif

#endif
