/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The least client of /dev/kstrobe, written from the UAPI header alone, for the device_*.c programs. Each of them is
 * one file, so these functions are here in full. A client stays on CPU 0 and reads that CPU's ring.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "uapi/kstrobe_probe.h"

#ifndef RING_BYTES
#define RING_BYTES KSTROBE_MIN_RING_BYTES
#endif
#define PAGE_BYTES ((size_t)getpagesize())

#define ARGUMENT(type, ...) (&(struct kstrobe_##type){ .size = sizeof(struct kstrobe_##type), __VA_ARGS__ })
#define HELLO		    ARGUMENT(hello, .api_major = KSTROBE_API_MAJOR)
#define TIMER(hz)	    ARGUMENT(source, .type = KSTROBE_SOURCE_TIMER, .frequency_hz = (hz))
#define PROCESS(pid)	    ARGUMENT(filter, .type = KSTROBE_FILTER_PROCESS, .value = (pid))

#define assert_done(call)	   assert_int_equal((call) < 0 ? errno : 0, 0)
#define assert_refused(call, code) assert_int_equal((long)(call) == -1 ? errno : 0, code)

struct client {
	int fd;
	uint32_t config_flags;
	struct kstrobe_ring_control *control;
	char *data;
	uint64_t tail;
	struct kstrobe_tally read;
};

static inline void client_open(struct client *client)
{
	cpu_set_t first;

	CPU_ZERO(&first);
	CPU_SET(0, &first);
	assert_done(sched_setaffinity(0, sizeof(first), &first));

	*client = (struct client){ .fd = open(KSTROBE_DEVICE, O_RDWR | O_CLOEXEC) };
	assert_done(client->fd);
	assert_done(ioctl(client->fd, KSTROBE_IOC_HELLO, HELLO));
}

static inline void client_close(struct client *client)
{
	if (client->control)
		munmap(client->control, PAGE_BYTES);
	if (client->data)
		munmap(client->data, 2UL * RING_BYTES);
	if (client->fd >= 0)
		close(client->fd);
	*client = (struct client){ .fd = -1 };
}

static inline void *client_map(const struct client *client, size_t bytes, int protection, uint64_t offset)
{
	return mmap(NULL, bytes, protection, MAP_SHARED, client->fd, (off_t)offset);
}

/* Adds @source, if there is one, and starts to sample this process into the smallest ring that will do. */
static inline void client_start(struct client *client, const struct kstrobe_source *source)
{
	assert_done(ioctl(client->fd, KSTROBE_IOC_CONFIGURE,
			  ARGUMENT(config, .flags = client->config_flags, .ring_bytes = RING_BYTES)));
	if (source)
		assert_done(ioctl(client->fd, KSTROBE_IOC_ADD_SOURCE, source));
	assert_done(ioctl(client->fd, KSTROBE_IOC_ADD_FILTER, PROCESS(getpid())));
	assert_done(ioctl(client->fd, KSTROBE_IOC_START));

	client->control = client_map(client, PAGE_BYTES, PROT_READ | PROT_WRITE, KSTROBE_MMAP_CONTROL(0));
	client->data = client_map(client, 2UL * RING_BYTES, PROT_READ, KSTROBE_MMAP_DATA(0));
	assert_true(client->control != MAP_FAILED && client->data != MAP_FAILED);
}

static inline struct kstrobe_stats client_stats(const struct client *client, uint32_t source)
{
	struct kstrobe_stats stats = *ARGUMENT(stats, .source = source);

	assert_done(ioctl(client->fd, KSTROBE_IOC_STATS, &stats));
	return stats;
}

/* Checks the form of each record, counts it, and shows it to @visit, if there is one. */
static inline void client_drain(struct client *client, void (*visit)(const struct kstrobe_sample *sample))
{
	uint64_t head = __atomic_load_n(&client->control->head, __ATOMIC_ACQUIRE);

	assert_in_range(head - client->tail, 0, RING_BYTES);
	while (client->tail != head) {
		const struct kstrobe_sample *sample = (void *)(client->data + client->tail % RING_BYTES);
		size_t frames = sample->kernel_frames + sample->user_frames;

		assert_int_equal(sample->record.type, KSTROBE_RECORD_SAMPLE);
		assert_int_equal(sample->record.size % 8, 0);
		assert_in_range(sample->record.size, sizeof(*sample) + frames * 8, head - client->tail);
		assert_int_equal(sample->reserved, 0);
		if (visit)
			visit(sample);

		client->read.samples++;
		client->read.weight += sample->weight;
		client->tail += sample->record.size;
	}
	__atomic_store_n(&client->control->tail, client->tail, __ATOMIC_RELEASE);
}

static inline const uint64_t *user_frames_of(const struct kstrobe_sample *sample)
{
	return (const uint64_t *)(sample + 1) + sample->kernel_frames;
}

static inline uint32_t captures_running(void)
{
	struct kstrobe_hello hello = *HELLO;
	struct client asker;

	client_open(&asker);
	assert_done(ioctl(asker.fd, KSTROBE_IOC_HELLO, &hello));
	client_close(&asker);
	return hello.running;
}
