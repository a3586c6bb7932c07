// SPDX-License-Identifier: GPL-2.0
/*
 * jit anonymous|memfd STEP...: stands in for a runtime. It has a loop at each multiple of 0x100 in a page at
 * 0x10000000, and takes these steps in turn:
 *
 *   run NAME OFFSET SECONDS   names the thread, and spins in the loop at that offset
 *   sh COMMAND                runs it, with $MAP as the path of our perf map and $DUMP as that of our jitdump
 *   announce                  maps $DUMP, as runtimes do
 *   fork                      goes on in a child, and waits for it
 *   exec                      runs the remaining steps in a new image
 */
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

#define CODE	   ((char *)0x10000000)
#define CODE_BYTES 4096
#define SLOT_BYTES 0x100

/* Makes a frame, counts its argument down to zero, and returns. */
#ifdef __aarch64__
static const uint32_t loop[] = { 0xa9bf7bfd, 0x910003fd, 0xf1000400, 0x54ffffe1, 0xa8c17bfd, 0xd65f03c0 };
#else
static const uint8_t loop[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3 };
#endif

static void check(int holds, const char *what)
{
	if (holds)
		return;
	perror(what);
	exit(1);
}

static void compile(int is_memfd)
{
	int fd = is_memfd ? memfd_create("code", MFD_CLOEXEC) : -1;
	int flags = is_memfd ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
	char *writable;

	check(!is_memfd || !ftruncate(fd, CODE_BYTES), "memfd");
	writable = mmap(is_memfd ? NULL : CODE, CODE_BYTES, PROT_READ | PROT_WRITE, flags, fd, 0);
	check(writable != MAP_FAILED, "mmap");
	for (int at = 0; at < CODE_BYTES; at += SLOT_BYTES)
		memcpy(writable + at, loop, sizeof(loop));
	if (is_memfd)
		check(mmap(CODE, CODE_BYTES, PROT_READ, flags, fd, 0) == CODE, "mmap");
	check(!mprotect(CODE, CODE_BYTES, PROT_READ | PROT_EXEC), "mprotect");
	__builtin___clear_cache(CODE, CODE + CODE_BYTES);
}

static FRAME void run(const char *name, long offset, double seconds)
{
	double end = cpu_seconds() + seconds;

	prctl(PR_SET_NAME, name);
	while (cpu_seconds() < end)
		((void (*)(long))(CODE + offset))(5L * ROUND);
	prctl(PR_SET_NAME, "jit");
}

static void name_file(const char *variable, const char *start, const char *end)
{
	char path[64];

	snprintf(path, sizeof(path), "%s%d%s", start, getpid(), end);
	setenv(variable, path, 1);
}

int main(int argc, char **argv)
{
	check(argc > 1, "too few arguments");
	compile(!strcmp(argv[1], "memfd"));

	for (int i = 2; i < argc; i++) {
		name_file("MAP", "/tmp/perf-", ".map");
		name_file("DUMP", "jit-", ".dump");
		if (!strcmp(argv[i], "run")) {
			double seconds = argument(argc, argv, i + 3);

			run(argv[i + 1], strtol(argv[i + 2], NULL, 16), seconds);
			i += 3;
		} else if (!strcmp(argv[i], "sh")) {
			check(!system(argv[++i]), "sh"); /* NOLINT(cert-env33-c): that is the step */
		} else if (!strcmp(argv[i], "announce")) {
			int fd = open(getenv("DUMP") ?: "", O_RDONLY | O_CREAT, 0600);

			check(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) != MAP_FAILED, "announce");
		} else if (!strcmp(argv[i], "fork")) {
			if (fork())
				return wait(NULL) < 0;
		} else {
			check(!strcmp(argv[i], "exec"), argv[i]);
			argv[i] = argv[1];
			argv[i - 1] = argv[0];
			check(!execv("/proc/self/exe", argv + i - 1), "exec");
		}
	}
	return 0;
}
