// SPDX-License-Identifier: GPL-2.0
/*
 * For kstrobe_nmi.ko, whose counter is the NMI. Samples itself by that and by a fast timer, into one ring, until it has
 * read enough. It checks each record, and prints what it read as JSON.
 */
#include <stdio.h>

#include "device_client.h"

#include <cmocka.h>

#define ENOUGH_NMIS 200

enum {
	NMI,
	FAST_TIMER,
	SOURCES
};

static uintptr_t return_to_middle, return_to_main;
static unsigned long long read_by_source[SOURCES], in_user, in_kernel;

static __attribute__((noinline)) void inner(void)
{
	return_to_middle = (uintptr_t)__builtin_return_address(0);
	for (volatile int i = 0; i < 20000; i++)
		continue;
}

static __attribute__((noinline)) void middle(void)
{
	return_to_main = (uintptr_t)__builtin_return_address(0);
	inner();
}

static void count_sample(const struct kstrobe_sample *sample)
{
	const uint64_t *frames = user_frames_of(sample);

	assert_in_range(sample->record.source, NMI, FAST_TIMER);
	assert_int_equal(sample->task.pid, getpid());
	read_by_source[sample->record.source]++;

	if (sample->record.source != NMI || sample->user_frames < 3)
		return;
	if (frames[1] != return_to_middle || frames[2] != return_to_main || sample->flags)
		return;
	in_user += !sample->kernel_frames;
	in_kernel += sample->kernel_frames > 1;
}

int main(void)
{
	struct kstrobe_source *timer = TIMER(5000);
	struct kstrobe_stats stats;
	struct client client;

	timer->budget_ppm = KSTROBE_MAX_BUDGET_PPM;
	client_open(&client);
	assert_done(ioctl(client.fd, KSTROBE_IOC_ADD_SOURCE,
			  ARGUMENT(source, .type = KSTROBE_SOURCE_COUNTER, .period = 1)));
	client_start(&client, timer);
	fputs("started\n", stderr);

	while (read_by_source[NMI] < ENOUGH_NMIS) {
		middle();
		client_drain(&client, count_sample);
	}
	assert_done(ioctl(client.fd, KSTROBE_IOC_STOP));
	client_drain(&client, count_sample);

	for (int source = 0; source < SOURCES; source++)
		assert_int_equal(client_stats(&client, source).kept.samples, read_by_source[source]);

	stats = client_stats(&client, NMI);
	printf("{\"read\": %llu, \"lost\": %llu, \"whole_in_user\": %llu, \"whole_in_kernel\": %llu}\n",
	       read_by_source[NMI],
	       stats.lost[KSTROBE_LOSS_RING_FULL].samples + stats.lost[KSTROBE_LOSS_NESTED].samples, in_user,
	       in_kernel);
	return 0;
}
