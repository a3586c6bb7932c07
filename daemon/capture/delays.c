// SPDX-License-Identifier: GPL-2.0
#include "daemon/capture/delays.h"

#include <linux/taskstats.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include "daemon/maps/procfs.h"
#include "lib/error.h"

/* For the records of some ten thousand exits. */
#define EXIT_BUFFER_BYTES (16 << 20)
#define MAX_EXITS_AT_ONCE 100000
/* A thread still runs for a moment after its record, and may be counted in the next window. */
#define KEPT_REFRESHES 2
/* Linux 6.14 alone has new fields in the middle, before the I/O delay. */
#define REARRANGED_VERSION 15

struct thread {
	struct delay total, taken;
	guint64 exited_in; /* the refresh that told of it, or 0 */
};

struct delays {
	struct nl_sock *questions, *exits;
	int family;
	gboolean has_io;
	GHashTable *threads; /* by tid */
	guint64 refreshes;
};

static struct thread *note_totals(Delays *delays, struct nl_msg *message)
{
	struct nlattr *task = nlmsg_find_attr(nlmsg_hdr(message), GENL_HDRLEN, TASKSTATS_TYPE_AGGR_PID);
	struct nlattr *tid = task ? nla_find(nla_data(task), nla_len(task), TASKSTATS_TYPE_PID) : NULL;
	struct nlattr *figures = task ? nla_find(nla_data(task), nla_len(task), TASKSTATS_TYPE_STATS) : NULL;
	struct taskstats stats = {};
	struct thread *thread;

	if (!tid || !figures)
		return NULL;
	nla_memcpy(&stats, figures, sizeof(stats));
	delays->has_io &= stats.version != REARRANGED_VERSION;

	thread = g_hash_table_lookup(delays->threads, GUINT_TO_POINTER(nla_get_u32(tid)));
	/* Totals only grow, so this is another thread with the same number. */
	if (!thread || thread->exited_in || (gint64)stats.cpu_delay_total < thread->total.runqueue_ns) {
		thread = g_new0(struct thread, 1);
		g_hash_table_insert(delays->threads, GUINT_TO_POINTER(nla_get_u32(tid)), thread);
	}
	thread->total = (struct delay){ (gint64)stats.cpu_delay_total, (gint64)stats.blkio_delay_total };
	return thread;
}

static int on_answer(struct nl_msg *message, void *delays)
{
	note_totals(delays, message);
	return NL_OK;
}

static int on_exit_record(struct nl_msg *message, void *data)
{
	Delays *delays = data;
	struct thread *thread = note_totals(delays, message);

	if (thread)
		thread->exited_in = delays->refreshes;
	return NL_OK;
}

/* Reads one message in reply. Returns a negative error of libnl's, or else 0. */
static int ask(const Delays *delays, struct nl_sock *socket, int attribute, const void *value, gsize size)
{
	struct nl_msg *message = nlmsg_alloc();
	int result;

	genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, delays->family, 0, 0, TASKSTATS_CMD_GET,
		    TASKSTATS_GENL_VERSION);
	nla_put(message, attribute, (int)size, value);
	result = nl_send_auto(socket, message);
	nlmsg_free(message);
	return result < 0 ? result : nl_recvmsgs_default(socket);
}

static int ask_about(Delays *delays, guint32 tid)
{
	return ask(delays, delays->questions, TASKSTATS_CMD_ATTR_PID, &tid, sizeof(tid));
}

static int connect_socket(Delays *delays, struct nl_sock **socket, nl_recvmsg_msg_cb_t handler)
{
	*socket = nl_socket_alloc();
	nl_socket_disable_seq_check(*socket);
	nl_socket_modify_cb(*socket, NL_CB_VALID, NL_CB_CUSTOM, handler, delays);
	return genl_connect(*socket);
}

/* The kernel drops the listener once the socket is closed. */
static int listen_for_exits(Delays *delays, char *cpus)
{
	int bytes = EXIT_BUFFER_BYTES, err = connect_socket(delays, &delays->exits, on_exit_record);

	if (err)
		return err;
	setsockopt(nl_socket_get_fd(delays->exits), SOL_SOCKET, SO_RCVBUFFORCE, &bytes, sizeof(bytes));
	err = ask(delays, delays->exits, TASKSTATS_CMD_ATTR_REGISTER_CPUMASK, cpus, strlen(cpus) + 1);
	return err ?: nl_socket_set_nonblocking(delays->exits);
}

static void take_baseline(Delays *delays)
{
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t)), tids = g_array_copy(pids);

	procfs_list_processes(pids);
	for (guint i = 0; i < pids->len; i++)
		procfs_list_threads(g_array_index(pids, pid_t, i), tids);
	for (guint i = 0; i < tids->len; i++)
		delays_take(delays, g_array_index(tids, pid_t, i));
}

Delays *delays_create(GError **error)
{
	g_autoptr(Delays) delays = g_new0(Delays, 1);
	g_autofree char *cpus = NULL, *setting = NULL;
	int err;

	delays->refreshes = 1;
	delays->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	delays->has_io =
		g_file_get_contents("/proc/sys/kernel/task_delayacct", &setting, NULL, NULL) && *setting == '1';
	if (!g_file_get_contents("/sys/devices/system/cpu/possible", &cpus, NULL, error))
		return NULL;

	err = connect_socket(delays, &delays->questions, on_answer);
	delays->family = err ?: genl_ctrl_resolve(delays->questions, TASKSTATS_GENL_NAME);
	err = delays->family < 0 ? delays->family : listen_for_exits(delays, g_strstrip(cpus));
	if (err) {
		error_failed(error,
			     "taskstats refuses (%s); it needs root in the host's own pid and network namespaces, and "
			     "CONFIG_TASK_DELAY_ACCT",
			     nl_geterror(err));
		return NULL;
	}

	/* An answer needs no acknowledgement after it. */
	nl_socket_disable_auto_ack(delays->questions);
	take_baseline(delays);
	return g_steal_pointer(&delays);
}

void delays_destroy(Delays *delays)
{
	nl_socket_free(delays->questions);
	nl_socket_free(delays->exits);
	g_hash_table_unref(delays->threads);
	g_free(delays);
}

gboolean delays_have_io(const Delays *delays)
{
	return delays->has_io;
}

static gboolean is_long_gone(void *tid G_GNUC_UNUSED, void *thread, void *delays)
{
	guint64 exited_in = ((struct thread *)thread)->exited_in;

	return exited_in && exited_in + KEPT_REFRESHES <= ((Delays *)delays)->refreshes;
}

/* libnl reports an overrun, after which there is more to read, as a lack of memory. */
static void read_exits(Delays *delays)
{
	struct nl_cb *handlers = nl_socket_get_cb(delays->exits);

	for (int i = 0, result = 1; i < MAX_EXITS_AT_ONCE && (result > 0 || result == -NLE_NOMEM); i++)
		result = nl_recvmsgs_report(delays->exits, handlers);
	nl_cb_put(handlers);
}

void delays_refresh(Delays *delays)
{
	delays->refreshes++;
	g_hash_table_foreach_remove(delays->threads, is_long_gone, delays);
	read_exits(delays);
}

static struct thread *find_thread(Delays *delays, guint32 tid)
{
	struct thread *thread = g_hash_table_lookup(delays->threads, GUINT_TO_POINTER(tid));

	if (thread && thread->exited_in)
		return thread;
	if (!ask_about(delays, tid))
		return g_hash_table_lookup(delays->threads, GUINT_TO_POINTER(tid));

	read_exits(delays);
	thread = g_hash_table_lookup(delays->threads, GUINT_TO_POINTER(tid));
	if (thread && thread->exited_in)
		return thread;
	g_hash_table_remove(delays->threads, GUINT_TO_POINTER(tid));
	return NULL;
}

struct delay delays_take(Delays *delays, guint32 tid)
{
	struct thread *thread = tid ? find_thread(delays, tid) : NULL;
	struct delay delay = { DELAY_UNKNOWN, DELAY_UNKNOWN };

	if (!thread)
		return delay;
	delay.runqueue_ns = thread->total.runqueue_ns - thread->taken.runqueue_ns;
	if (delays->has_io)
		delay.io_ns = MAX(thread->total.io_ns - thread->taken.io_ns, 0);
	thread->taken = thread->total;
	return delay;
}
