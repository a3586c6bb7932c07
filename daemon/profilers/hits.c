// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/hits.h"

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
	struct kstrobe_probe_stats *reported; /* by probe */
	gboolean has_reported;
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
	hits->reported = g_new0(struct kstrobe_probe_stats, hits->probes->len);
	return hits;
}

void hits_destroy(Hits *hits)
{
	for (guint i = 0; i < KSTROBE_MAX_SOURCES; i++)
		if (hits->owners[i].is_first)
			hits->owners[i].probing->destroy(hits->owners[i].state);
	g_ptr_array_unref(hits->probes);
	g_free(hits->reported);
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

static void note_left_out(const Hits *hits, Window *window)
{
	const Probe *example = NULL;
	guint count = 0;

	for (guint i = 0; i < hits->probes->len; i++) {
		const Probe *probe = hits->probes->pdata[i];

		if (probe->index < 0 && !count++)
			example = probe;
	}
	if (example)
		g_ptr_array_add(
			window->notices,
			g_strdup_printf("%u of %u probes were left out, since this kernel cannot have them, such as %s",
					count, hits->probes->len, example->name));
}

void hits_note_losses(Hits *hits, Window *window)
{
	if (!hits->has_reported)
		note_left_out(hits, window);
	hits->has_reported = TRUE;

	for (guint i = 0; i < hits->probes->len; i++) {
		const Probe *probe = hits->probes->pdata[i];
		struct kstrobe_probe_stats now;

		capture_probe_stats(hits->capture, probe, &now);
		window->missed_hits[probe->request.source] += now.missed - hits->reported[i].missed;
		if (now.flags & KSTROBE_PROBE_DETACHED)
			g_ptr_array_add(
				window->notices,
				g_strdup_printf("%s was reached over %u times a second on one CPU, and was detached; "
						"its later hits are not counted",
						probe->name, probe->request.max_rate_hz));
		hits->reported[i] = now;
	}
}
