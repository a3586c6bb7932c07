// SPDX-License-Identifier: GPL-2.0
/* With PREEMPT_RT a softirq runs in a task, and can sleep on a lock. It needs two CPUs. */
#include <netinet/in.h>
#include <signal.h>

#include "device_probe_client.h"

#include <cmocka.h>

#define SENDERS 2
#define PACKETS 2000
#define FLUSHES 20

/* A softirq puts each packet into the socket's queue, whose lock the senders share. */
static void send_for_ever(int cpu, int socket)
{
	char byte = 0;

	move_to_cpu(cpu);
	for (;;) {
		raise(SIGSTOP);
		for (int i = 0; i < PACKETS; i++) {
			send(socket, &byte, 1, MSG_DONTWAIT);
			recv(socket, &byte, 1, MSG_DONTWAIT);
		}
	}
}

static int open_socket_to_itself(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t bytes = sizeof(address);
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	assert_done(bind(fd, &address, bytes));
	assert_done(getsockname(fd, &address, &bytes));
	assert_done(connect(fd, &address, bytes));
	return fd;
}

static void await_stops(const pid_t *senders)
{
	for (int i = 0; i < SENDERS; i++)
		assert_int_equal(waitpid(senders[i], NULL, WUNTRACED), senders[i]);
}

static uint64_t waits_after_flush(void)
{
	usleep(10000);
	assert_int_equal(ioctl(client.fd, KSTROBE_IOC_FLUSH, ARGUMENT(flush)), 0);
	return client_stats(&client, 0).kept.samples;
}

static void wait_for_a_lock_in_a_softirq_ends(void **)
{
	int socket = open_socket_to_itself(), flushes = 0;
	pid_t senders[SENDERS];

	open_with_source(ARGUMENT(source, .type = KSTROBE_SOURCE_CONTENTION, .period = 1));
	assert_done(ioctl(client.fd, KSTROBE_IOC_CONFIGURE, ARGUMENT(config, .ring_bytes = 4 << 20)));
	for (int i = 0; i < SENDERS; i++) {
		assert_done(senders[i] = fork());
		if (!senders[i])
			send_for_ever(i, socket);
		assert_done(ioctl(client.fd, KSTROBE_IOC_ADD_FILTER, PROCESS(senders[i])));
	}
	await_stops(senders);
	assert_done(ioctl(client.fd, KSTROBE_IOC_START));

	while (waits_after_flush() < 50) {
		for (int i = 0; i < SENDERS; i++)
			assert_done(kill(senders[i], SIGCONT));
		await_stops(senders);
	}
	/* A wait that was not seen to end would have a sample at every flush. */
	for (uint64_t before = 0, now; (now = waits_after_flush()) != before && flushes < FLUSHES; before = now)
		flushes++;

	for (int i = 0; i < SENDERS; i++)
		assert_done(kill(senders[i], SIGKILL));
	assert_int_not_equal(flushes, FLUSHES);
}

int main(void)
{
	const struct CMUnitTest cases[] = { cmocka_unit_test_teardown(wait_for_a_lock_in_a_softirq_ends,
								      close_probes) };

	return cmocka_run_group_tests(cases, NULL, NULL);
}
