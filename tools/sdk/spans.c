// SPDX-License-Identifier: MIT
/* A thread keeps its open spans. One that ends goes into the process's ring, which a profiler may map. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "tools/sdk/sdk.h"
#include "tools/sdk/thread.h"

#define MAX_DEPTH 8

struct open_spans {
	struct kstrobe_span_ring *ring; /* NULL before the thread's first span */
	unsigned int depth;		/* may pass MAX_DEPTH */
	struct kstrobe_thread_span inner[MAX_DEPTH - 1];
};

_Static_assert(sizeof(struct kstrobe_thread_span) <= sizeof(struct kstrobe_request), "a request must fit");

/* NULL before the first span, and MAP_FAILED if there can be no ring. */
static struct kstrobe_span_ring *process_ring;
static __thread struct open_spans open_spans;

/* The child gets a ring of its own, and the parent's request stays the parent's. */
static void forget_parent(void)
{
	struct kstrobe_thread_span *request = &thread_local_address(kstrobe_thread)->header.span;

	request->ring = 0;
	keep_order();
	request->serial = 0;
	*thread_local_address(open_spans) = (struct open_spans){};
	if (process_ring && process_ring != MAP_FAILED)
		munmap(process_ring, sizeof(*process_ring));
	process_ring = NULL;
}

static __attribute__((constructor)) void prepare_spans_for_forks(void)
{
	pthread_atfork(NULL, NULL, forget_parent);
}

static struct kstrobe_span_ring *create_ring(void)
{
	struct kstrobe_span_ring *ring = MAP_FAILED;
	struct rlimit file_size;
	int fd;

	/* Going past this limit would bring SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &file_size) || file_size.rlim_cur < sizeof(*ring))
		return MAP_FAILED;
	fd = memfd_create(KSTROBE_SPAN_RING_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return MAP_FAILED;
	if (!ftruncate(fd, sizeof(*ring)) && !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		ring = mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);

	if (ring != MAP_FAILED) {
		ring->pid = getpid();
		ring->magic = KSTROBE_SDK_MAGIC;
	}
	return ring;
}

static struct kstrobe_span_ring *obtain_ring(void)
{
	struct kstrobe_span_ring *known = __atomic_load_n(&process_ring, __ATOMIC_ACQUIRE), *made;

	if (known)
		return known;
	made = create_ring();
	if (__atomic_compare_exchange_n(&process_ring, &known, made, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		return made;
	if (made != MAP_FAILED)
		munmap(made, sizeof(*made));
	return known;
}

/* NULL if spans cannot be had. */
static struct open_spans *join_ring(struct kstrobe_thread_span *request)
{
	struct open_spans *open = thread_local_address(open_spans);

	if (__builtin_expect(!open->ring, 0)) {
		int callers_errno = errno;

		open->ring = obtain_ring();
		request->tid = gettid();
		keep_order();
		request->ring = open->ring == MAP_FAILED ? 0 : (uintptr_t)open->ring;
		errno = callers_errno;
	}
	return open->ring == MAP_FAILED ? NULL : open;
}

static __u64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

void kstrobe_span_begin(const char *name, uint64_t id)
{
	struct kstrobe_thread_span *request = &thread_local_address(kstrobe_thread)->header.span, *span;
	struct open_spans *open = join_ring(request);

	if (!open || open->depth++ >= MAX_DEPTH)
		return;

	span = open->depth == 1 ? request : &open->inner[open->depth - 2];
	kstrobe_value_set_text(&span->name, name, name ? strnlen(name, KSTROBE_SDK_TEXT_BYTES + 1) : 0);
	span->id = id;
	span->begin_ns = now_ns();
	keep_order();
	if (span == request)
		span->serial = __atomic_add_fetch(&open->ring->last_serial, 1, __ATOMIC_RELAXED);
}

/* The barriers pair with those of the daemon's copy_slot(). */
static void publish(struct kstrobe_span_ring *ring, const struct kstrobe_ended_span *span)
{
	__u64 place = __atomic_fetch_add(&ring->head, 1, __ATOMIC_RELAXED);
	struct kstrobe_ended_span *slot = &ring->slots[place % KSTROBE_SPAN_SLOTS];

	__atomic_store_n(&slot->position, 0, __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_RELEASE);
	memcpy(&slot->serial, &span->serial, sizeof(*span) - offsetof(struct kstrobe_ended_span, serial));
	__atomic_store_n(&slot->position, place + 1, __ATOMIC_RELEASE);
}

void kstrobe_span_end(void)
{
	struct kstrobe_thread_span *request = &thread_local_address(kstrobe_thread)->header.span, *span;
	struct open_spans *open = thread_local_address(open_spans);
	__u64 serial;

	if (!open->depth || --open->depth >= MAX_DEPTH)
		return;

	span = open->depth ? &open->inner[open->depth - 1] : request;
	serial = request->serial;
	span->serial = 0;
	keep_order();
	publish(open->ring, &(struct kstrobe_ended_span){ .serial = serial,
							  .id = span->id,
							  .begin_ns = span->begin_ns,
							  .end_ns = now_ns(),
							  .tid = request->tid,
							  .depth = open->depth,
							  .name = span->name });
}

static void end_spans_down_to(const struct open_spans *open, unsigned int depth)
{
	while (open->depth > depth)
		kstrobe_span_end();
}

void kstrobe_request_suspend(struct kstrobe_request *saved)
{
	struct kstrobe_thread_span *request = &thread_local_address(kstrobe_thread)->header.span;
	struct open_spans *open = thread_local_address(open_spans);

	end_spans_down_to(open, 1);
	memcpy(saved, request, sizeof(*request));
	request->serial = 0;
	keep_order();
	open->depth = 0;
}

void kstrobe_request_resume(const struct kstrobe_request *saved)
{
	struct kstrobe_thread_span *request = &thread_local_address(kstrobe_thread)->header.span, span;
	struct open_spans *open = join_ring(request);

	memcpy(&span, saved, sizeof(span));
	if (!open || !span.serial)
		return;

	end_spans_down_to(open, 0);
	request->id = span.id;
	request->begin_ns = span.begin_ns;
	request->name = span.name;
	keep_order();
	request->serial = span.serial;
	open->depth = 1;
}
