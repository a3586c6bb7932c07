// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/jit/hotspot_check.h"

#include <signal.h>
#include <unistd.h>

#include "daemon/maps/procfs.h"
#include "lib/cursor.h"
#include "lib/error.h"

#define FIRST_VERSION_WITH_MAPS 16
#define MAX_COUNTERS_BYTES	(2 << 20)
#define COUNTERS_MAGIC		"\xca\xfe\xc0\xc0"
#define COUNTERS_VERSION	2

#define NOT_SURE "it could not be told for sure to be a HotSpot JVM that takes requests"
#define WAY_OUT	 "; start it with -XX:+StartAttachListener"

/* HotSpot publishes counters and properties in /tmp/hsperfdata_USER/PID, which it keeps mapped. */
struct counters_header {
	char magic[4];
	guint8 byte_order, major_version, minor_version, is_accessible;
	guint32 used_bytes, overflow_bytes;
	guint64 modified;
	guint32 first_offset, count;
};

struct counter_header {
	guint32 size, name_offset, length;
	guint8 type, flags, unit, variability;
	guint32 value_offset;
};

/* Texts are cut to 8 bytes, like numbers. Zeros if there is no such counter. */
union counter {
	gint64 number;
	char text[9];
};

static union counter find_counter(const GByteArray *file, const char *name)
{
	const struct counters_header *header = (const void *)file->data;
	struct cursor rest = { file->data, file->data + file->len, FALSE };
	union counter value = { .text = "" };

	cursor_take(&rest, header->first_offset);
	while (rest.end - rest.at >= (gssize)sizeof(struct counter_header)) {
		struct counter_header counter;
		struct cursor entry, found;

		memcpy(&counter, rest.at, sizeof(counter));
		found = entry = cursor_take(&rest, counter.size);
		if (counter.size < sizeof(counter))
			break;
		cursor_take(&found, counter.name_offset);
		found = cursor_take(&found, strlen(name) + 1);
		if (found.failed || memcmp(found.at, name, strlen(name) + 1) != 0)
			continue;
		cursor_take(&entry, counter.value_offset);
		memcpy(value.text, entry.at, MIN(entry.end - entry.at, 8));
		break;
	}
	return value;
}

/* Only a file that the process has mapped is surely its own. NULL unless it has a header that we know. */
static GByteArray *read_counters(const Target *target, const char *maps)
{
	g_autofree char *pattern = g_strdup_printf("/(hsperfdata_[^/\\n]+/%d)$", target->inner_pid);
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *name = g_regex_match(regex, maps, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
	g_autoptr(GByteArray) file = g_byte_array_new();
	const struct counters_header *header;
	struct stat status;
	int fd = name ? target_find(target, name, S_IFREG, &status, NULL) : -1;
	gssize size;

	if (fd < 0 || (fd = target_reopen(fd)) < 0)
		return NULL;
	g_byte_array_set_size(file, MIN(status.st_size, MAX_COUNTERS_BYTES));
	size = read(fd, file->data, file->len);
	close(fd);

	header = (const void *)file->data;
	if (size != file->len || file->len < sizeof(*header) || memcmp(header->magic, COUNTERS_MAGIC, 4) != 0 ||
	    header->major_version != COUNTERS_VERSION)
		return NULL;
	return g_steal_pointer(&file);
}

static gboolean check_counters(const Target *target, const char *maps, GError **error)
{
	g_autoptr(GByteArray) file = read_counters(target, maps);

	if (!file)
		return error_failed(error, NOT_SURE ", since it shares no counters in /tmp/hsperfdata_USER" WAY_OUT);
	if (!((const struct counters_header *)file->data)->is_accessible ||
	    !find_counter(file, "sun.rt.vmInitDoneTime").number)
		return error_failed(error, "it was still starting");
	if (g_ascii_strtoll(find_counter(file, "java.property.java.vm.specification.version").text, NULL, 10) <
	    FIRST_VERSION_WITH_MAPS)
		return error_failed(error, "only Java 16 and later can write one; use an agent that does");
	if (find_counter(file, "sun.rt.jvmCapabilities").text[0] != '1')
		return error_failed(error, "it runs with -XX:+DisableAttachMechanism");
	return TRUE;
}

static gboolean handles_signal(const Target *target)
{
	g_autofree char *status = procfs_read(target->pid, "status", NULL);
	const char *caught = status ? strstr(status, "\nSigCgt:\t") : NULL;

	/* A stopped process would get the signal after we have given up. */
	return caught && g_ascii_strtoull(caught + strlen("\nSigCgt:\t"), NULL, 16) >> (SIGQUIT - 1) & 1 &&
	       !strstr(status, "\nState:\tT") && !strstr(status, "\nState:\tt");
}

static gboolean check_threads(const Target *target, GError **error)
{
	g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	gboolean has_dispatcher = FALSE;

	procfs_list_threads(target->pid, tids);
	for (guint i = 0; i < tids->len; i++) {
		g_autofree char *name = procfs_thread_name(g_array_index(tids, pid_t, i));

		/* The signal would then print all its threads. */
		if (g_str_equal(name, "Attach Listener"))
			return error_failed(error, "its socket, /tmp/.java_pidPID, has been deleted");
		has_dispatcher |= g_str_equal(name, "Signal Dispatch");
	}
	return (has_dispatcher && handles_signal(target)) ||
	       error_failed(error, "it is stopped, or does not handle SIGQUIT");
}

gboolean hotspot_can_take_signal(const Target *target, GError **error)
{
	g_autofree char *maps = procfs_read(target->pid, "maps", NULL);

	/* A program that embeds a JVM may have its own use for the signal. */
	if (!maps || !strstr(maps, "/libjvm.so") || !strstr(maps, "/libjli.so"))
		return error_failed(error, NOT_SURE ", since the JDK's launcher did not start it" WAY_OUT);
	return check_counters(target, maps, error) && check_threads(target, error);
}
