// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/jit/target.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/capture/clock.h"
#include "daemon/maps/procfs.h"
#include "daemon/symbolize/regular_file.h"
#include "lib/error.h"

static int open_resolving(int folder, const char *path, guint64 flags, guint64 resolve)
{
	struct open_how how = { .flags = flags | O_PATH | O_CLOEXEC, .resolve = resolve };

	return (int)syscall(SYS_openat2, folder, path, &how, sizeof(how));
}

/* If it is a link, that is followed within the task's root. */
static int open_tmp(pid_t task)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/root", task);
	int root = task && procfs_is_ours() ? open(path, O_PATH | O_CLOEXEC) : -1, tmp;

	if (root < 0)
		return -1;
	tmp = open_resolving(root, "tmp", O_DIRECTORY, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
	close(root);
	return tmp;
}

/* @line is the start of one in /proc/PID/status. Counts from 0, or gives the last number if there are fewer. */
static guint32 status_number(const char *status, const char *line, guint index)
{
	char *at = strstr(status, line);
	guint32 number = 0;

	at = at ? at + strlen(line) : NULL;
	for (guint i = 0; at && i <= index && *at == '\t'; i++)
		number = strtoul(at, &at, 10);
	return number;
}

static gboolean read_status(Target *target, pid_t pid)
{
	g_autofree char *status = pid ? procfs_read(pid, "status", NULL) : NULL;

	if (!status)
		return FALSE;
	target->inner_pid = (pid_t)status_number(status, "\nNStgid:", G_MAXUINT) ?: pid;
	target->user = status_number(status, "\nUid:", 1);
	target->group = status_number(status, "\nGid:", 1);
	return TRUE;
}

/* Had the process been in another namespace than that ancestor, it would have left no file with this pid here. */
static void borrow_from_ancestor(Target *target, const struct file_witnesses *witnesses)
{
	gboolean knows_itself = target->inner_pid != 0;

	for (gsize i = 2; i <= G_N_ELEMENTS(witnesses->tasks) && target->tmp_fd < 0; i++) {
		pid_t pid = i < G_N_ELEMENTS(witnesses->tasks) ? witnesses->tasks[i] : getpid();
		Target ancestor;

		if (!read_status(&ancestor, pid))
			continue;
		if (ancestor.inner_pid != pid || (knows_itself && target->inner_pid != target->pid))
			return;
		target->tmp_fd = open_tmp(pid);
		target->inner_pid = target->pid;
		target->user = knows_itself ? target->user : ancestor.user;
	}
}

Target *target_open(const struct target_clues *clues)
{
	Target *target = g_new(Target, 1);
	pid_t pid = clues->witnesses.tasks[1];
	guint64 started_ns;

	*target = (Target){ .pid = pid, .started_ns = clues->image_started_ns, .tmp_fd = -1 };
	target->pid_fd = pidfd_open(pid, 0);
	started_ns = procfs_started_ns(pid);
	if (started_ns > clues->sampled_ns) {
		/* The pid, and any file with it, is now another process's. */
		close(target->pid_fd);
		target->pid_fd = -1;
		return target;
	}

	if (started_ns && read_status(target, pid)) {
		target->started_ns = clues->follows_jit ? MAX(started_ns, clues->image_started_ns) : started_ns;
		target->tmp_fd = open_tmp(pid);
		if (target->tmp_fd < 0)
			target->tmp_fd = open_tmp(clues->witnesses.tasks[0]);
	}
	if (target->tmp_fd < 0 && target->started_ns && target_has_ended(target))
		borrow_from_ancestor(target, &clues->witnesses);
	return target;
}

void target_close(Target *target)
{
	if (target->pid_fd >= 0)
		close(target->pid_fd);
	if (target->tmp_fd >= 0)
		close(target->tmp_fd);
	g_free(target);
}

gboolean target_has_ended(const Target *target)
{
	return target->pid_fd < 0 || poll(&(struct pollfd){ .fd = target->pid_fd, .events = POLLIN }, 1, 0) > 0;
}

int target_find(const Target *target, const char *name, mode_t type, struct stat *status, GError **error)
{
	int handle = target->tmp_fd < 0
			     ? -1
			     : open_resolving(target->tmp_fd, name, O_NOFOLLOW, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);

	if (handle < 0) {
		if (target->tmp_fd >= 0 && errno != ENOENT)
			error_errno(error, "cannot be opened");
		return -1;
	}

	if (fstat(handle, status))
		error_errno(error, "cannot be opened");
	else if ((status->st_mode & S_IFMT) != type || status->st_nlink > 1)
		error_failed(error, "is a link or the wrong kind of file");
	else if (status->st_uid && status->st_uid != target->user)
		error_failed(error, "belongs to another user");
	else
		return handle;
	close(handle);
	return -1;
}

int target_reopen(int handle)
{
	int fd = regular_file_reopen(handle), code = errno;

	close(handle);
	errno = code;
	return fd;
}

struct time_span target_modified(const struct stat *status)
{
	guint64 now_ns = clock_now_ns();
	double age_ns = (double)clock_to_unix_ns(now_ns) - (double)status->st_mtim.tv_sec * NS_PER_SECOND -
			(double)status->st_mtim.tv_nsec;
	guint64 time_ns = now_ns - (guint64)CLAMP(age_ns, 0, (double)now_ns - 1);
	struct timespec tick;

	/* Files are stamped with the time of the last tick, and a tick can be late. */
	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	return (struct time_span){ time_ns, time_ns + 2 * tick.tv_nsec };
}
