// SPDX-License-Identifier: GPL-2.0
#include "daemon/capture/probe_account.h"

static gboolean is_refused(const Probe *probe)
{
	return probe->index < 0 && !probe_doubt(probe);
}

static gboolean is_in_doubt(const Probe *probe)
{
	return probe_doubt(probe) != NULL;
}

static gboolean is_inexact(const Probe *probe)
{
	return probe->index >= 0 && probe_caveat(probe);
}

/* Returns the first that passes @test, or NULL. */
static const Probe *count_probes(const GPtrArray *probes, gboolean (*test)(const Probe *probe), guint *count)
{
	const Probe *first = NULL;

	*count = 0;
	for (guint i = 0; i < probes->len; i++)
		if (test(probes->pdata[i]) && !(*count)++)
			first = probes->pdata[i];
	return first;
}

static void note_shortcomings(const GPtrArray *probes, GPtrArray *notices)
{
	const Probe *probe;
	guint count;

	if ((probe = count_probes(probes, is_refused, &count)))
		g_ptr_array_add(
			notices,
			g_strdup_printf("%u of %u probes were left out, since this kernel cannot have them, such as %s",
					count, probes->len, probe->name));
	if ((probe = count_probes(probes, is_in_doubt, &count)))
		g_ptr_array_add(
			notices,
			g_strdup_printf("%u of %u probes were left out, since their exits are in doubt, such as %s: %s",
					count, probes->len, probe->name, probe_doubt(probe)));
	if ((probe = count_probes(probes, probe_risks_trampoline, &count)))
		g_ptr_array_add(
			notices,
			g_strdup_printf("%u of %u probes need the kernel's trampoline for their retval, such as %s; "
					"an exception that passes through one ends its program",
					count, probes->len, probe->name));
	if ((probe = count_probes(probes, is_inexact, &count)))
		g_ptr_array_add(notices, g_strdup_printf("%u of %u probes may be inexact: %s %s", count, probes->len,
							 probe->site->name, probe_caveat(probe)));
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

	note_shortcomings(probes, notices);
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
