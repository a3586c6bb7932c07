// SPDX-License-Identifier: GPL-2.0
/*
 * The JVM listens on /tmp/.java_pidPID, once it has had a SIGQUIT while /tmp/.attach_pidPID existed. It serves only
 * its own user. A request is the version, the operation and three arguments, each ended by a zero; the answer is a
 * line with a status, and then the output.
 */
#include "daemon/symbolize/jit/hotspot.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "daemon/capture/clock.h"
#include "daemon/symbolize/jit/hotspot_check.h"
#include "daemon/symbolize/jit/perf_map.h"
#include "lib/error.h"

#define ASK_FOR_MAP  "1\0jcmd\0Compiler.perfmap\0\0"
#define ASK_FOR_FLAG "1\0printflag\0PreserveFramePointer\0\0"
#define ANSWER_BYTES 256
#define PAUSE_US     10000

struct request {
	struct hotspot *jvm;
	const Target *target;
	GError **error;
};

static char *trigger_name(const Target *target)
{
	return g_strdup_printf(".attach_pid%d", target->inner_pid);
}

/* The JVM writes a line to its own output if it cannot make the map, and a FIFO there would stop its compilers. */
static gboolean check_map(const Target *target, gboolean *exists, GError **error)
{
	g_autofree char *name = perf_map_name(target);
	g_autoptr(GError) refusal = NULL;
	struct stat status;
	int handle = target_find(target, name, S_IFREG, &status, &refusal);

	*exists = handle >= 0;
	if (*exists)
		close(handle);
	if (refusal || (*exists && status.st_uid != target->user))
		return error_failed(error, "/tmp/perf-PID.map is there, and is not a file of its own");
	return !faccessat(target->tmp_fd, ".", W_OK, AT_EACCESS) || error_errno(error, "it cannot write in /tmp");
}

/* Returns -1 unless it is the target itself that listens. */
static int connect_to(const Target *target)
{
	g_autofree char *name = g_strdup_printf(".java_pid%d", target->inner_pid);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct timeval timeout = { .tv_sec = HOTSPOT_TIMEOUT_S };
	struct ucred peer;
	socklen_t peer_size = sizeof(peer);
	struct stat status;
	int handle = target_find(target, name, S_IFSOCK, &status, NULL), fd;

	if (handle < 0)
		return -1;
	g_snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", handle);
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd >= 0 && (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ||
			setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) ||
			connect(fd, (struct sockaddr *)&address, sizeof(address)) ||
			getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) || peer.pid != target->pid)) {
		close(fd);
		fd = -1;
	}
	close(handle);
	return fd;
}

/* Takes @fd over. */
static gboolean converse(int fd, const char *request, gsize size, char answer[static ANSWER_BYTES], GError **error)
{
	gssize got = send(fd, request, size, MSG_NOSIGNAL) < 0 ? -1 : recv(fd, answer, ANSWER_BYTES - 1, MSG_WAITALL);

	if (fd >= 0)
		close(fd);
	if (got <= 0)
		return error_failed(error, "it did not answer within %d s", HOTSPOT_TIMEOUT_S);
	answer[got] = '\0';
	return g_str_has_prefix(answer, "0\n") ||
	       error_failed(error, "it refused; only Java 16 and later can write one");
}

/* The trigger is also a lock: after another tool's signal, ours would make the JVM print all its threads. */
static gboolean make_trigger(const Target *target, const char *name, GError **error)
{
	struct stat status;
	int fd;

	if (!fstatat(target->tmp_fd, name, &status, AT_SYMLINK_NOFOLLOW) &&
	    target_modified(&status).until_ns < target->started_ns)
		unlinkat(target->tmp_fd, name, 0);
	fd = openat(target->tmp_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return error_errno(error, "cannot make /tmp/.attach_pidPID");
	close(fd);
	return TRUE;
}

static int start_listener(struct hotspot *jvm, const Target *target, GError **error)
{
	g_autofree char *trigger = trigger_name(target);
	gint64 deadline_us = g_get_monotonic_time() + HOTSPOT_TIMEOUT_S * G_TIME_SPAN_SECOND;
	int fd = -1;

	if (jvm->was_signalled) {
		error_failed(error, "nothing of its own listens on /tmp/.java_pidPID");
		return -1;
	}
	if (!make_trigger(target, trigger, error))
		return -1;

	/* The descriptor shows that all that was read of this pid was about the process that gets the signal. */
	if (hotspot_can_take_signal(target, error))
		jvm->was_signalled =
			!pidfd_send_signal(target->pid_fd, SIGQUIT, NULL, 0) || error_errno(error, "cannot signal it");
	while (jvm->was_signalled && (fd = connect_to(target)) < 0 && !target_has_ended(target) &&
	       g_get_monotonic_time() < deadline_us)
		g_usleep(PAUSE_US);

	/* If it has yet to see the signal, it must still find the trigger. */
	jvm->left_trigger = jvm->was_signalled && fd < 0;
	if (jvm->left_trigger)
		error_failed(error, "it did not answer within %d s", HOTSPOT_TIMEOUT_S);
	else
		unlinkat(target->tmp_fd, trigger, 0);
	return fd;
}

static gboolean ask(struct hotspot *jvm, const Target *target, GError **error)
{
	char answer[ANSWER_BYTES];
	gboolean had_map;
	int fd;

	if (!check_map(target, &had_map, error))
		return FALSE;
	fd = connect_to(target);
	if (fd < 0 && (fd = start_listener(jvm, target, error)) < 0)
		return FALSE;

	if (!jvm->has_answered) {
		if (!converse(fd, ASK_FOR_FLAG, sizeof(ASK_FOR_FLAG), answer, error))
			return FALSE;
		jvm->keeps_frame_pointers = strstr(answer, "+PreserveFramePointer") != NULL;
		jvm->has_answered = TRUE;
		fd = connect_to(target);
	}
	jvm->made_map |= !had_map;
	if (!converse(fd, ASK_FOR_MAP, sizeof(ASK_FOR_MAP), answer, error))
		return FALSE;
	jvm->answered_ns = clock_now_ns();
	return TRUE;
}

/* Unlike the C library's functions, the system calls change one thread alone. The real ids stay, so that the JVM's
 * user gains no hold on it. */
static void *ask_as_its_user(void *data)
{
	const struct request *request = data;
	const Target *target = request->target;

	if (syscall(SYS_setgroups, 0, NULL) || syscall(SYS_setresgid, -1, target->group, -1) ||
	    syscall(SYS_setresuid, -1, target->user, -1))
		return GINT_TO_POINTER(error_errno(request->error, "cannot act as its user"));
	return GINT_TO_POINTER(ask(request->jvm, target, request->error));
}

gboolean hotspot_ask_for_map(struct hotspot *jvm, const Target *target, GError **error)
{
	struct request request = { jvm, target, error };

	if (target->tmp_fd < 0)
		return error_failed(error, "its /tmp cannot be reached");
	if (target->user == geteuid() && target->group == getegid())
		return ask(jvm, target, error);
	return GPOINTER_TO_INT(g_thread_join(g_thread_new("kstrobe-attach", ask_as_its_user, &request)));
}

void hotspot_clean_up(struct hotspot *jvm, const Target *target)
{
	g_autofree char *trigger = trigger_name(target), *map = perf_map_name(target);
	struct stat status;

	if (jvm->left_trigger)
		unlinkat(target->tmp_fd, trigger, 0);

	/* One that was written since is what somebody else asked for. */
	if (jvm->made_map && !fstatat(target->tmp_fd, map, &status, AT_SYMLINK_NOFOLLOW) &&
	    target_modified(&status).from_ns <= jvm->answered_ns)
		unlinkat(target->tmp_fd, map, 0);
	jvm->left_trigger = jvm->made_map = FALSE;
}
