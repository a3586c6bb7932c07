// SPDX-License-Identifier: GPL-2.0
/*
 * Fixed work for scripts to count.
 *
 *   traced tools        a known number of each thing that bpftrace's tools watch
 *   traced swap         8 pages out to swap and back
 *   traced files       9 files made, and 7 links to them
 *   traced renamed N   N + 1 system calls under the name "renamed"
 *   traced spin        half a second of CPU time
 *   traced calls N      N calls of step(), and then the nanoseconds that they took
 *   traced syscalls N   the same for getppid()
 *   traced detours N    the same for detour(), which calls step()
 *   traced forever      calls of step(), with a line now and then
 */
#include <fcntl.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

struct order {
	int id;
	short change;
	const char *name;
};

#define QUOTE(text)   #text
#define EXPAND(macro) QUOTE(macro)
#define WORD	      EXPAND(__SIZEOF_LONG__)

/* A USDT with a signed number and a pointer, in the note that SystemTap defines. */
#define USDT(name, number, pointer)                                                                                 \
	__asm__ volatile("1: nop\n.pushsection .note.stapsdt,\"\",\"note\"\n.balign 4\n"                            \
			 ".4byte 8, 3f-2f, 3\n.asciz \"stapsdt\"\n2: ." WORD "byte 1b, 0, 0\n"                      \
			 ".asciz \"traced\", \"" name "\", \"-" WORD "@%0 " WORD "@%1\"\n3: .balign 4\n.popsection" \
			 :                                                                                          \
			 : "r"((long)(number)), "r"(pointer))

APART long step(long number, const struct order *order)
{
	__asm__ volatile("" : : "r"(order) : "memory");
	return 2 * number;
}

APART long detour(long number)
{
	return step(number, NULL) + 1;
}

APART static void take_steps(long count)
{
	char name[] = "tea\033[2J";
	const struct order order = { 7, -3, name };

	for (long i = 0; i < count; i++) {
		step(i, &order);
		USDT("stepped", -i, name);
	}
}

APART void *idle_thread(void *nothing)
{
	return nothing;
}

static void use_files(void)
{
	char missing[] = "/no/such/file", null[] = "/dev/null";
	struct statfs file_system;
	struct statx status;

	for (int i = 0; i < 7; i++)
		close(open(null, O_RDONLY));
	for (int i = 0; i < 3; i++)
		close(open(missing, O_RDONLY));
	for (int i = 0; i < 4; i++)
		statx(AT_FDCWD, missing, 0, STATX_SIZE, &status);
	statfs(null, &file_system);
	for (int i = 0; i < 6; i++)
		fsync(-1);
}

static void use_processes(void)
{
	char program[] = "/bin/true", word[] = "traced-child";
	char *const arguments[] = { program, word, NULL };
	pthread_t thread;

	for (int i = 0; i < 5; i++)
		kill(getpid(), SIGCONT);
	for (int i = 0; i < 2; i++)
		syscall(SYS_setuid, 0);
	syscall(SYS_setresuid, 0, 0, 0);
	for (int i = 0; i < 3; i++)
		if (!pthread_create(&thread, NULL, idle_thread, NULL))
			pthread_join(thread, NULL);
	for (int i = 0; i < 4; i++) {
		if (!fork())
			_exit(execv(program, arguments));
		wait(NULL);
	}
}

static void look_up_hosts(void)
{
	char host[] = "127.0.0.1";
	struct addrinfo *found;

	for (int i = 0; i < 3; i++)
		if (!getaddrinfo(host, NULL, &(struct addrinfo){ .ai_flags = AI_NUMERICHOST }, &found))
			freeaddrinfo(found);
}

static int is_resident(void *page)
{
	unsigned char state = 0;

	mincore(page, 1, &state);
	return state & 1;
}

/* Each page is read back from swap. It leaves memory only if it is paged out once more after it has been written. */
static void use_swap(void)
{
	size_t page = getpagesize();

	for (int i = 0; i < 8; i++) {
		volatile char *memory = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		int tries = 0;

		*memory = 1;
		do {
			madvise((void *)memory, page, MADV_PAGEOUT);
			usleep(10000);
		} while (is_resident((void *)memory) && *memory && ++tries < 200);
		(void)*memory;
	}
}

/* Nothing else in a guest comes to vfs_create() or vfs_symlink(). */
static void make_files(void)
{
	for (int i = 0; i < 9; i++)
		if (!mknod("/tmp/made", S_IFREG, 0))
			unlink("/tmp/made");
	for (int i = 0; i < 7; i++)
		if (!symlink("made", "/tmp/link"))
			unlink("/tmp/link");
}

static void call_renamed(long count)
{
	prctl(PR_SET_NAME, "renamed");
	for (long i = 0; i < count; i++)
		getppid();
	_exit(0);
}

static long long now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void spin(void)
{
	for (long long end_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) + 500000000; now_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
		take_steps(100000);
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	const char *mode = argc > 1 ? argv[1] : "";
	long long start_ns = now_ns(CLOCK_MONOTONIC);

	if (!strcmp(mode, "tools")) {
		use_files();
		use_processes();
		look_up_hosts();
		return 0;
	}
	if (!strcmp(mode, "swap"))
		use_swap();
	if (!strcmp(mode, "files"))
		make_files();
	if (!strcmp(mode, "renamed"))
		call_renamed(count);
	if (!strcmp(mode, "spin"))
		spin();
	while (!strcmp(mode, "forever")) {
		take_steps(100);
		dprintf(STDOUT_FILENO, "alive\n");
		usleep(10000);
	}

	if (!strcmp(mode, "calls"))
		take_steps(count);
	for (long i = 0; !strcmp(mode, "syscalls") && i < count; i++)
		getppid();
	for (long i = 0; !strcmp(mode, "detours") && i < count; i++)
		detour(i);
	fprintf(stderr, "%lld\n", now_ns(CLOCK_MONOTONIC) - start_ns);
	return 0;
}
