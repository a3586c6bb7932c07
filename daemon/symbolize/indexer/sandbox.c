// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/sandbox.h"

#include <errno.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "daemon/symbolize/index_format.h"

#define NOBODY	    65534
#define DESCRIPTORS "/proc/self/fd/"

#if defined(__x86_64__)
#define OWN_ARCH		 AUDIT_ARCH_X86_64
#define SECOND_ARGUMENT(context) ((context)->uc_mcontext.gregs[REG_RSI])
#define RETURN_VALUE(context)	 ((context)->uc_mcontext.gregs[REG_RAX])
#else
#define OWN_ARCH		 AUDIT_ARCH_AARCH64
#define SECOND_ARGUMENT(context) ((context)->uc_mcontext.regs[1])
#define RETURN_VALUE(context)	 ((context)->uc_mcontext.regs[0])
#endif

#define LOAD(field)	   BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action)	   BPF_STMT(BPF_RET | BPF_K, action)
#define RULE(call, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), RETURN(action)
#define ALLOW(call)	   RULE(call, SECCOMP_RET_ALLOW)

/* For the signal handler. */
static int broker;
static const char *binary_folder;

gboolean sandbox_drop_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	/* A container may not let its root become anyone else. */
	if (!geteuid() && !setgroups(0, NULL) && !setresgid(NOBODY, NOBODY, NOBODY) &&
	    setresuid(NOBODY, NOBODY, NOBODY) && errno != EPERM && errno != EINVAL)
		return FALSE;
	return !syscall(SYS_capset, &header, none) && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !prctl(PR_SET_DUMPABLE, 0);
}

static gboolean lower_limit(int resource, rlim_t value)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit))
		return FALSE;
	limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_max, value);
	return !setrlimit(resource, &limit);
}

gboolean sandbox_limit(const struct job *job)
{
	return lower_limit(RLIMIT_AS, WORKER_MAX_MEMORY_BYTES) && lower_limit(RLIMIT_CPU, job->cpu_seconds) &&
	       lower_limit(RLIMIT_FSIZE, job->kind == JOB_FETCH ? WORKER_MAX_DWARF_BYTES : INDEX_MAX_BYTES) &&
	       lower_limit(RLIMIT_CORE, 0);
}

static int ask_for_path(const char *path)
{
	int fd = protocol_ask(broker, REQUEST_CONTAINER_PATH, 0, path);

	return fd < 0 ? protocol_ask(broker, REQUEST_PATH, 0, path) : fd;
}

static int ask_beside_binary(const char *name)
{
	char path[PATH_MAX];

	if (strlen(binary_folder) + strlen(name) + 2 > sizeof(path))
		return -1;
	stpcpy(stpcpy(stpcpy(path, binary_folder), "/"), name);
	return ask_for_path(path);
}

/*
 * libdw opens .dwo files by itself, and has no hook for it. It checks their ids. It tries the binary's folder, which it
 * takes to be that of the descriptor's link since no link can be read here, and then the compiler's.
 */
static void open_through_broker(int number G_GNUC_UNUSED, siginfo_t *info G_GNUC_UNUSED, void *data)
{
	ucontext_t *context = data;
	const char *path = GSIZE_TO_POINTER(SECOND_ARGUMENT(context));
	gboolean is_relative = !strncmp(path, DESCRIPTORS, strlen(DESCRIPTORS));
	int saved_errno = errno, fd = is_relative ? ask_beside_binary(path + strlen(DESCRIPTORS)) : ask_for_path(path);

	if (fd < 0)
		fd = protocol_ask(broker, REQUEST_CATALOGUE, 0, basename(path));
	if (fd < 0)
		fd = ask_beside_binary(basename(path));
	RETURN_VALUE(context) = fd < 0 ? -ENOENT : fd;
	errno = saved_errno;
}

gboolean sandbox_seal(int socket, const struct job *job)
{
	struct sock_filter rules[] = {
		LOAD(arch),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCH, 1, 0),
		RETURN(SECCOMP_RET_KILL_PROCESS),
		LOAD(nr),
		ALLOW(pread64),
		ALLOW(write),
		ALLOW(close),
		ALLOW(fstat),
		ALLOW(newfstatat),
		RULE(readlinkat, SECCOMP_RET_ERRNO | EINVAL),
#ifdef SYS_readlink
		RULE(readlink, SECCOMP_RET_ERRNO | EINVAL),
#endif
		ALLOW(fcntl),
		ALLOW(brk),
		ALLOW(mmap),
		ALLOW(mremap),
		ALLOW(munmap),
		ALLOW(futex),
		ALLOW(getrandom),
		ALLOW(sendmsg),
		ALLOW(recvmsg),
		ALLOW(rt_sigreturn),
		ALLOW(exit_group),
		RULE(openat, SECCOMP_RET_TRAP),
		RETURN(SECCOMP_RET_ERRNO | EPERM),
	};
	struct sock_fprog filter = { G_N_ELEMENTS(rules), rules };
	struct sigaction action = { .sa_sigaction = open_through_broker, .sa_flags = SA_SIGINFO };

	broker = socket;
	binary_folder = job->folder;
	return (!sigaction(SIGSYS, &action, NULL) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) || geteuid();
}
