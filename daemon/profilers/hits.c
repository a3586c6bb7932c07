// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/hits.h"

#include "daemon/capture/probe_account.h"
#include "daemon/profilers/profiler.h"

struct owner {
	const struct probing *probing; /* NULL for a source of another kind */
	void *state;
	gboolean is_first; /* of its profiler's sources */
};

struct hits {
	struct owner owners[KSTROBE_MAX_SOURCES];
	GPtrArray *probes;
	Capture *capture;
	struct probe_account reported;
};

Hits *hits_create(const struct capture_options *options, const struct probe_targets *targets, Processes *processes,
		  GError **error)
{
	g_autoptr(SiteFinder) finder = site_finder_create();
	Hits *hits = g_new0(Hits, 1);
	struct probe_plan plan = { .capture = options, .targets = targets, .finder = finder, .processes = processes };

	plan.probes = hits->probes = probe_array_create();
	for (guint i = 0; i < options->events->len; i++) {
		const struct probing *probing =
			profiler_probing(g_array_index(options->events, struct event, i).profiler);
		gboolean is_first = !i || hits->owners[i - 1].probing != probing;
		void *state;

		if (!probing)
			continue;
		plan.source = i;
		state = is_first ? probing->plan(&plan, error) : hits->owners[i - 1].state;
		if (!state) {
			hits_destroy(hits);
			return NULL;
		}
		hits->owners[i] = (struct owner){ probing, state, is_first };
	}
	return hits;
}

void hits_destroy(Hits *hits)
{
	for (guint i = 0; i < KSTROBE_MAX_SOURCES; i++)
		if (hits->owners[i].is_first)
			hits->owners[i].probing->destroy(hits->owners[i].state);
	g_ptr_array_unref(hits->probes);
	g_free(hits);
}

GPtrArray *hits_probes(const Hits *hits)
{
	return hits->probes;
}

void hits_start(Hits *hits, Capture *capture)
{
	hits->capture = capture;
}

static const Probe *find_probe(const Hits *hits, const struct kstrobe_sample *sample)
{
	return hits->probes->len ? capture_find_probe(hits->capture, sample) : NULL;
}

gboolean hits_admit(Hits *hits, const struct kstrobe_sample *sample)
{
	const Probe *probe = find_probe(hits, sample);
	const struct owner *owner = probe ? &hits->owners[probe->request.source] : NULL;

	/* Such a probe has no records, and lacks the fetches that its profiler would read. */
	if (probe && probe->request.flags & KSTROBE_PROBE_UNRECORDED)
		return FALSE;
	return !owner || !owner->probing->arrive || owner->probing->arrive(owner->state, probe, sample);
}

void hits_observe(Hits *hits, const Observation *observation, struct observer next)
{
	const Probe *probe = find_probe(hits, observation->sample);
	const struct owner *owner = probe ? &hits->owners[probe->request.source] : NULL;

	if (owner)
		owner->probing->observe(owner->state, probe, observation, next);
	else
		next.observe(next.data, observation);
}

void hits_close_window(Hits *hits, guint64 now_ns, struct observer next)
{
	for (guint i = 0; i < KSTROBE_MAX_SOURCES; i++)
		if (hits->owners[i].is_first && hits->owners[i].probing->close_window)
			hits->owners[i].probing->close_window(hits->owners[i].state, now_ns, next);
}

void hits_complete_window(Hits *hits, Window *window)
{
	for (guint i = 0; i < KSTROBE_MAX_SOURCES; i++)
		if (hits->owners[i].is_first && hits->owners[i].probing->complete_window)
			hits->owners[i].probing->complete_window(hits->owners[i].state, window);
}

void hits_note_losses(Hits *hits, Window *window)
{
	struct probe_account now = probe_account_take(hits->capture, hits->probes, window->notices);

	for (guint i = 0; i < KSTROBE_MAX_SOURCES; i++)
		window->missed_hits[i] = now.missed[i] - hits->reported.missed[i];
	hits->reported = now;
}
