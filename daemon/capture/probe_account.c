// SPDX-License-Identifier: GPL-2.0
#include "daemon/capture/probe_account.h"

static void note_left_out(const GPtrArray *probes, GPtrArray *notices)
{
	const Probe *example = NULL;
	guint count = 0;

	for (guint i = 0; i < probes->len; i++) {
		const Probe *probe = probes->pdata[i];

		if (probe->index < 0 && !count++)
			example = probe;
	}
	if (example)
		g_ptr_array_add(
			notices,
			g_strdup_printf("%u of %u probes were left out, since this kernel cannot have them, such as %s",
					count, probes->len, example->name));
}

static void note_flags(const Probe *probe, guint32 flags, GPtrArray *notices)
{
	if (flags & KSTROBE_PROBE_DETACHED)
		g_ptr_array_add(notices, g_strdup_printf("%s was reached over %u times a second on one CPU, and was "
							 "detached; its later hits are not counted%s%s",
							 probe->name, probe->request.max_rate_hz,
							 probe->remedy ? ", and " : "", probe->remedy ?: ""));
	if (flags & KSTROBE_PROBE_OBSCURED)
		g_ptr_array_add(notices, g_strdup_printf("%s has another tool's BPF program on it, which may hide its "
							 "hits; stop that tool",
							 probe->name));
}

struct probe_account probe_account_take(Capture *capture, const GPtrArray *probes, GPtrArray *notices)
{
	struct probe_account account = {};
	guint64 most = 0;

	note_left_out(probes, notices);
	for (guint i = 0; i < probes->len; i++) {
		const Probe *probe = probes->pdata[i];
		struct kstrobe_probe_stats stats;

		capture_probe_stats(capture, probe, &stats);
		note_flags(probe, stats.flags, notices);
		account.missed[probe->request.source] += stats.missed;
		account.all_missed += stats.missed;
		if (stats.missed > most) {
			most = stats.missed;
			account.missed_most = probe;
		}
	}
	return account;
}
