// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat/compat.h"
#include "ring.h"

/* Rather fail than wake the OOM killer. */
#define RING_GFP       (GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)
#define MEMORY_DIVISOR 8

static atomic_long_t pages_in_rings;

static u32 watermark(const struct ring *ring)
{
	return ring->bytes / 4;
}

static unsigned int page_total(const struct ring *ring)
{
	return ring->bytes >> PAGE_SHIFT;
}

/* How often a writer looks whether the reader has work. */
static u32 wakeup_bytes(const struct ring *ring)
{
	return watermark(ring) / 2;
}

struct ring *ring_create(u32 bytes, int node, struct irq_work *wakeup)
{
	struct ring *ring = kzalloc_node(sizeof(*ring), RING_GFP, node);
	unsigned int count;

	if (!ring)
		return NULL;
	ring->bytes = bytes;
	ring->wakeup = wakeup;
	ring->next_wakeup = wakeup_bytes(ring);

	count = page_total(ring);
	if (atomic_long_add_return(count, &pages_in_rings) > totalram_pages() / MEMORY_DIVISOR)
		goto destroy;
	ring->control = (void *)get_zeroed_page(RING_GFP);
	ring->pages = kvcalloc(2 * count, sizeof(*ring->pages), RING_GFP);
	if (!ring->control || !ring->pages)
		goto destroy;
	for (unsigned int i = 0; i < count; i++) {
		ring->pages[i] = alloc_pages_node(node, RING_GFP, 0);
		if (!ring->pages[i])
			goto destroy;
		ring->pages[count + i] = ring->pages[i];
	}

	ring->data = vmap(ring->pages, 2 * count, VM_MAP, PAGE_KERNEL);
	if (!ring->data)
		goto destroy;
	return ring;

destroy:
	ring_destroy(ring);
	return NULL;
}

void ring_destroy(struct ring *ring)
{
	if (!ring)
		return;

	atomic_long_sub(page_total(ring), &pages_in_rings);
	vunmap(ring->data);
	for (unsigned int i = 0; ring->pages && i < page_total(ring) && ring->pages[i]; i++)
		__free_page(ring->pages[i]);
	kvfree(ring->pages);
	free_page((unsigned long)ring->control);
	kfree(ring);
}

/* Reads the reader's tail, which is untrusted: it can only have moved forward, and not past what was published. */
static bool read_tail(struct ring *ring, u64 *tail)
{
	/* The loads go in this order, so that a writer in between cannot make an honest tail look wrong. */
	u64 floor = smp_load_acquire(&ring->tail);

	/* The reader must be done with the bytes before we write over them. Pairs with its release of the tail. */
	*tail = smp_load_acquire(&ring->control->tail);
	return *tail >= floor && *tail <= READ_ONCE(ring->published) && IS_ALIGNED(*tail, 8);
}

static bool has_room(const struct ring *ring, u64 new_head)
{
	return new_head - READ_ONCE(ring->tail) <= ring->bytes;
}

static noinline bool make_room(struct ring *ring, u64 new_head, unsigned int *cause)
{
	u64 tail;

	if (!read_tail(ring, &tail)) {
		atomic64_inc(&ring->bad_tails);
		*cause = KSTROBE_LOSS_BAD_TAIL;
		return false;
	}

	/* Pairs with the first acquire in read_tail(). */
	smp_store_release(&ring->tail, tail);
	*cause = KSTROBE_LOSS_RING_FULL;
	/* Signed, because after an interruption @new_head can be stale. The swap then fails. */
	return (s64)(new_head - tail) <= (s64)ring->bytes;
}

bool ring_has_room(struct ring *ring, u32 size)
{
	u64 new_head = local_read(&ring->head) + size;
	unsigned int cause;

	return has_room(ring, new_head) || make_room(ring, new_head, &cause);
}

void *ring_reserve(struct ring *ring, u32 size, unsigned int *cause)
{
	long head;

	local_inc(&ring->writers);
	barrier();

	do {
		head = local_read(&ring->head);
		if (unlikely(!has_room(ring, head + size)) && !make_room(ring, head + size, cause)) {
			/* Those who interrupted us left their records for us to publish. */
			ring_commit(ring);
			return NULL;
		}
	} while (local_cmpxchg(&ring->head, head, head + size) != head);

	return ring->data + (head & (ring->bytes - 1));
}

/* A reader that is woken below the watermark goes back to sleep. A false tail can only cost it a wake-up. */
static noinline void wake_if_due(struct ring *ring, u64 head)
{
	ring->next_wakeup = head + wakeup_bytes(ring);
	if (head - READ_ONCE(ring->control->tail) >= watermark(ring))
		irq_work_queue(ring->wakeup);
}

static void publish(struct ring *ring, u64 head)
{
	WRITE_ONCE(ring->published, head);
	/* The records must be whole before the reader sees the head. Pairs with the reader's acquire of it. */
	smp_store_release(&ring->control->head, head);

	if (unlikely(head >= ring->next_wakeup))
		wake_if_due(ring, head);
}

void ring_commit(struct ring *ring)
{
	barrier();
	if (local_read(&ring->writers) > 1) {
		local_dec(&ring->writers);
		return;
	}

	for (;;) {
		long head = local_read(&ring->head);

		publish(ring, head);
		barrier();
		local_set(&ring->writers, 0);
		barrier();

		/* A writer that came after we read the head, but before we left, has not published. */
		if (likely(local_read(&ring->head) == head))
			return;
		local_inc(&ring->writers);
		barrier();
	}
}

__poll_t ring_poll(struct ring *ring, bool eager)
{
	u64 tail;

	if (!read_tail(ring, &tail))
		return EPOLLERR;
	return READ_ONCE(ring->published) - tail >= (eager ? 1 : watermark(ring)) ? EPOLLIN | EPOLLRDNORM : 0;
}

int ring_map_control(struct ring *ring, struct vm_area_struct *vma)
{
	if (vma_pages(vma) != 1)
		return -EINVAL;
	return vm_insert_page(vma, vma->vm_start, virt_to_page(ring->control));
}

int ring_map_data(struct ring *ring, struct vm_area_struct *vma)
{
	int err = 0;

	if (vma_pages(vma) != 2 * page_total(ring))
		return -EINVAL;
	if (vma->vm_flags & VM_WRITE)
		return -EPERM;
	vm_flags_mod(vma, 0, VM_MAYWRITE);

	for (unsigned long i = 0; i < vma_pages(vma) && !err; i++)
		err = vm_insert_page(vma, vma->vm_start + i * PAGE_SIZE, ring->pages[i]);
	return err;
}
