// SPDX-License-Identifier: GPL-2.0
/* With PREEMPT_RT, tasks do much of what interrupts do elsewhere, and can sleep or starve. It needs two CPUs. */
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>

#include "device_probe_client.h"

#include <cmocka.h>

#define SENDERS 2
#define PACKETS 2000
#define FLUSHES 20

#define MAX_SPIN_NS 3000000000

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

/* Its status says whether it gave up. */
static void spin_in_real_time(const volatile bool *may_end)
{
	uint64_t until_ns;

	move_to_cpu(1);
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 50 }))
		abort();
	raise(SIGSTOP);
	for (until_ns = now_ns() + MAX_SPIN_NS; !*may_end && now_ns() < until_ns;)
		;
	_exit(!*may_end);
}

static void real_time_thread_does_not_keep_the_reader_asleep(void **)
{
	volatile bool *may_end = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t spinner = fork();
	int status;

	assert_done(spinner);
	if (!spinner)
		spin_in_real_time(may_end);
	assert_int_equal(waitpid(spinner, NULL, WUNTRACED), spinner);
	move_to_cpu(0);
	open_with_source(TIMER(2000));
	assert_done(ioctl(client.fd, KSTROBE_IOC_CONFIGURE, ARGUMENT(config, .ring_bytes = RING_BYTES)));
	assert_done(ioctl(client.fd, KSTROBE_IOC_ADD_FILTER, PROCESS(spinner)));
	assert_done(ioctl(client.fd, KSTROBE_IOC_START));

	assert_done(kill(spinner, SIGCONT));
	assert_int_equal(poll(&(struct pollfd){ .fd = client.fd, .events = POLLIN }, 1, -1), 1);
	*may_end = true;

	assert_int_equal(waitpid(spinner, &status, 0), spinner);
	assert_int_equal(status, 0);
}

int main(void)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test_teardown(wait_for_a_lock_in_a_softirq_ends, close_probes),
		cmocka_unit_test_teardown(real_time_thread_does_not_keep_the_reader_asleep, close_probes),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
