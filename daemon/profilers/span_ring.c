// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/span_ring.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/capture/clock.h"

/* For a thread that has taken a place and then stopped, which would hold up all spans behind it. */
#define PATIENCE_NS NS_PER_SECOND

struct span_ring {
	const struct kstrobe_span_ring *shared;
	gint64 clock_offset_ns;
	guint64 next, lost;
	guint64 stuck_since_ns; /* or 0 */
	guint64 limit_ns, end;	/* of the last call: a turn ends at the head that it began with */
};

/* It asks no file system, since the address may lead to any file, on one that never answers. */
static gboolean is_memfd(int fd)
{
	int own = memfd_create("kstrobe", MFD_CLOEXEC);
	struct statx ours, theirs;
	gboolean is_alike = own >= 0 && !statx(own, "", AT_EMPTY_PATH, 0, &ours) &&
			    !statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &theirs) &&
			    ours.stx_dev_major == theirs.stx_dev_major && ours.stx_dev_minor == theirs.stx_dev_minor;

	if (own >= 0)
		close(own);
	return is_alike;
}

static int open_mapped(pid_t tid, guint64 address)
{
	guint64 end = (address + sizeof(struct kstrobe_span_ring) + getpagesize() - 1) & -(guint64)getpagesize();
	g_autofree char *path = g_strdup_printf("/proc/%d/map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x",
						tid, address, end);
	int place = open(path, O_PATH | O_CLOEXEC), fd;
	g_autofree char *again = g_strdup_printf("/proc/self/fd/%d", place);

	if (place < 0)
		return -1;
	fd = is_memfd(place) ? open(again, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	close(place);
	return fd;
}

/* The seal rules out SIGBUS. */
static const struct kstrobe_span_ring *map_sealed(int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct kstrobe_span_ring *shared;
	struct stat status;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) || status.st_size != sizeof(*shared))
		return NULL;
	shared = mmap(NULL, sizeof(*shared), PROT_READ, MAP_SHARED, fd, 0);
	if (shared == MAP_FAILED)
		return NULL;
	if (shared->magic == KSTROBE_SDK_MAGIC)
		return shared;
	munmap(shared, sizeof(*shared));
	return NULL;
}

static guint64 read_head(const SpanRing *ring)
{
	return __atomic_load_n(&ring->shared->head, __ATOMIC_RELAXED);
}

SpanRing *span_ring_open(pid_t tid, guint64 address)
{
	int fd = open_mapped(tid, address);
	const struct kstrobe_span_ring *shared = fd < 0 ? NULL : map_sealed(fd);
	SpanRing *ring;

	if (fd >= 0)
		close(fd);
	if (!shared)
		return NULL;

	ring = g_new(SpanRing, 1);
	*ring = (SpanRing){ .shared = shared, .clock_offset_ns = clock_namespace_offset_ns(tid) };
	/* Not quite the oldest, which would be written over before its turn. */
	ring->next = read_head(ring);
	ring->next -= MIN(ring->next, KSTROBE_SPAN_SLOTS - KSTROBE_SPAN_SLOTS / 16);
	return ring;
}

void span_ring_close(SpanRing *ring)
{
	munmap((void *)ring->shared, sizeof(*ring->shared));
	g_free(ring);
}

guint32 span_ring_own_pid(const SpanRing *ring)
{
	return ring->shared->pid;
}

guint64 span_ring_to_our_ns(const SpanRing *ring, guint64 time_ns)
{
	return time_ns - ring->clock_offset_ns;
}

/* Returns the slot's position, or 0 if it changed meanwhile. The barriers pair with those of the SDK's publish(). */
static guint64 copy_slot(const SpanRing *ring, struct kstrobe_ended_span *span)
{
	const struct kstrobe_ended_span *slot = &ring->shared->slots[ring->next % KSTROBE_SPAN_SLOTS];
	guint64 position = __atomic_load_n(&slot->position, __ATOMIC_ACQUIRE);

	memcpy(span, slot, sizeof(*span));
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	span->begin_ns = span_ring_to_our_ns(ring, span->begin_ns);
	span->end_ns = span_ring_to_our_ns(ring, span->end_ns);
	return __atomic_load_n(&slot->position, __ATOMIC_RELAXED) == position ? position : 0;
}

static void begin_turn(SpanRing *ring, guint64 limit_ns)
{
	guint64 head = read_head(ring);

	ring->limit_ns = limit_ns;
	ring->end = head;
	if (head < ring->next) {
		ring->next = head;
	} else if (head - ring->next > KSTROBE_SPAN_SLOTS) {
		ring->lost += MIN(head - ring->next - KSTROBE_SPAN_SLOTS, G_MAXUINT32);
		ring->next = head - KSTROBE_SPAN_SLOTS;
	}
}

gboolean span_ring_next(SpanRing *ring, guint64 limit_ns, struct kstrobe_ended_span *span)
{
	if (limit_ns != ring->limit_ns)
		begin_turn(ring, limit_ns);

	for (; ring->next != ring->end; ring->next++, ring->lost++) {
		guint64 position = copy_slot(ring, span);

		if (position == ring->next + 1 && span->end_ns <= limit_ns && span->begin_ns <= span->end_ns) {
			ring->next++;
			ring->stuck_since_ns = 0;
			return TRUE;
		}
		if (position > ring->next + 1)
			continue;

		ring->stuck_since_ns = ring->stuck_since_ns ?: limit_ns;
		if (limit_ns - ring->stuck_since_ns < PATIENCE_NS)
			break;
	}
	return FALSE;
}

guint64 span_ring_take_lost(SpanRing *ring)
{
	guint64 lost = ring->lost;

	ring->lost = 0;
	return lost;
}
