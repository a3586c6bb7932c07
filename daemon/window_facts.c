// SPDX-License-Identifier: GPL-2.0
#include "daemon/window_facts.h"

#include <string.h>

#include "daemon/capture/event.h"
#include "daemon/window_reading.h"

const struct facts *window_facts(const struct kstrobe_sample *key)
{
	static const struct facts none;

	return sample_section(key, SECTION_FACTS, sizeof(none)) ?: &none;
}

static guint32 find_entry(Window *window, const Observation *observation, const struct facts *facts)
{
	const struct kstrobe_sample *sample = observation->sample;
	gsize front_bytes = (const guint8 *)(sample_user_frames(sample) + sample->user_frames) - (const guint8 *)sample;
	const struct reading *reading = observation->reading;
	gsize room = sample->record.size + sizeof(*facts) + (reading ? window_reading_bytes(reading) : 0);
	struct kstrobe_sample *key = window_begin_key(window, sample, front_bytes, room);
	guint8 *end = (guint8 *)key + front_bytes;

	for (const struct kstrobe_section *section = NULL; (section = sample_next_section(sample, section));)
		if (section->type != KSTROBE_SECTION_WAIT && section->type != KSTROBE_SECTION_WAKER &&
		    section->type != KSTROBE_SECTION_RUN && section->type != KSTROBE_SECTION_PROBE)
			end = mempcpy(end, section, section->size);
	if (reading) {
		key->record.source = reading->source;
		end = window_reading_write(reading, end);
	}
	key->record.size = (guint8 *)mempcpy(end, facts, sizeof(*facts)) - (guint8 *)key;
	return window_find_entry(window, key, observation);
}

static struct window_entry *entry_at(const Window *window, guint32 index)
{
	return &g_array_index(window->entries, struct window_entry, index);
}

static void add_part(Window *window, const Observation *observation, const struct facts *facts, struct moment moment)
{
	moment.entry = find_entry(window, observation, facts);
	if (facts->waker)
		entry_at(window, moment.entry)->has_moments |= entry_at(window, facts->waker - 1)->has_moments;
	window_add_moment(window, moment);
}

static guint32 add_waker(Window *window, const Observation *waker)
{
	const struct kstrobe_waker *details = sample_section(waker->sample, KSTROBE_SECTION_WAKER, sizeof(*details));
	const struct facts facts = { .section = { sizeof(facts), SECTION_FACTS },
				     .is_waker = TRUE,
				     .is_interrupt = details && details->is_interrupt };

	return find_entry(window, waker, &facts) + 1;
}

/* Two parts, in the wait's own proportion: until the wake-up, and from then until the thread ran. */
static void add_wait(Window *window, const Observation *observation, const struct kstrobe_wait *wait,
		     struct facts facts)
{
	const struct kstrobe_sample *sample = observation->sample;
	const struct kstrobe_source *source =
		&g_array_index(window->setting->events, struct event, sample->record.source).source;
	gboolean is_for_lock =
		source->type == KSTROBE_SOURCE_CONTENTION || (source->flags & KSTROBE_SOURCE_ONLY_FUTEXES);
	guint64 runnable_ns = is_for_lock ? 0 : MIN(wait->runnable_ns, wait->duration_ns);
	struct moment first = { .time_ns = sample->record.time_ns - wait->duration_ns,
				.duration_ns = wait->duration_ns - runnable_ns,
				.weight = sample->weight,
				.samples = 1 };
	struct moment second = { .time_ns = sample->record.time_ns - runnable_ns, .duration_ns = runnable_ns };

	if (source->type == KSTROBE_SOURCE_WAIT && runnable_ns) {
		second.weight = (guint64)((unsigned __int128)sample->weight * runnable_ns / wait->duration_ns);
		second.samples = runnable_ns > first.duration_ns;
		first.weight -= second.weight;
		first.samples -= second.samples;
	}

	facts.reason = is_for_lock ? 0 : wait->reason;
	if (second.weight || second.samples) {
		facts.state = WAIT_RUNNABLE;
		add_part(window, observation, &facts, second);
	}
	if (!first.weight && !first.samples)
		return;

	facts.state = is_for_lock ? WAIT_NONE : WAIT_BLOCKED;
	facts.lock = wait->lock;
	facts.lock_kind = wait->lock_kind;
	memcpy(facts.lock_name, wait->lock_name, strnlen(wait->lock_name, sizeof(facts.lock_name) - 1));
	facts.waker = observation->waker ? add_waker(window, observation->waker) : 0;
	facts.waker_tid = window->setting->keeps_times ? wait->waker_tid : 0;
	add_part(window, observation, &facts, first);
}

static G_GNUC_NO_INLINE void add_with_facts(Window *window, const Observation *observation)
{
	const struct kstrobe_sample *sample = observation->sample;
	const struct kstrobe_wait *wait = sample_section(sample, KSTROBE_SECTION_WAIT, sizeof(*wait));
	const struct kstrobe_run *run = sample_section(sample, KSTROBE_SECTION_RUN, sizeof(*run));
	guint64 duration_ns = run ? run->duration_ns : 0;
	struct facts facts = { .section = { sizeof(facts), SECTION_FACTS },
			       .latency_ns = observation->latency_ns,
			       .request = observation->request };

	if (sample->record.source == SOURCE_REQUESTS && !window->setting->keeps_times)
		facts.latency_ns = latency_round(facts.latency_ns);

	if (observation->reading)
		add_part(window, observation, &facts,
			 (struct moment){ .time_ns = sample->record.time_ns,
					  .weight = observation->reading->weight,
					  .samples = MIN(observation->reading->samples, G_MAXUINT32) });
	else if (wait)
		add_wait(window, observation, wait, facts);
	else if (run || observation->request)
		add_part(window, observation, &facts,
			 (struct moment){ sample->record.time_ns - duration_ns, duration_ns, sample->weight, 0, 1 });
	else
		window_add(window, observation);
}

void window_observe(Window *window, const Observation *observation)
{
	if (G_LIKELY(!sample_has_sections(observation->sample) && !observation->reading))
		window_add(window, observation);
	else
		add_with_facts(window, observation);
}
