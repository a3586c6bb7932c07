// SPDX-License-Identifier: GPL-2.0
#include "daemon/window_profile.h"

#include "daemon/window_facts.h"
#include "daemon/window_jit.h"
#include "daemon/window_labels.h"
#include "daemon/window_reading.h"
#include "lib/snapshots.h"

struct builder {
	const Window *window;
	const struct window_setting *setting;
	Profile *profile;
	struct series *series[SOURCE_LIMIT];
	Labeller *labeller;
	JitNamer *jit_namer;
	GHashTable *binaries;	      /* MappedFile -> binary id */
	GHashTable *kernel_locations; /* address -> location id */
	guint32 era;		      /* of those addresses */

	/* The last entry's user stack, outermost first. Neighbours mostly share its beginning. */
	GArray *path;
	guint32 path_root;
};

struct path_step {
	struct user_frame frame;
	guint32 stack;
};

static guint32 add_binary(Profile *profile, const char *path, const struct identity *identity)
{
	return profile_add_binary(profile,
				  (struct binary){ .path = profile_add_string(profile, path),
						   .build_id = profile_add_string(profile, identity->build_id),
						   .file_id = profile_add_string(profile, identity->file_id) });
}

static void explain_python(const struct builder *builder, const MappedFile *file)
{
	g_autofree char *notice = python_interpreter_explain(
		mapped_file_python(file), file_finder_programs(builder->setting->finder), file->path);

	if (notice)
		profile_add_notice(builder->profile, notice);
}

static void explain_rules(const struct builder *builder, const MappedFile *file)
{
	const EhFrame *rules = mapped_file_rules(file);
	g_autofree char *notice = NULL;

	if (!rules || !eh_frame_is_partial(rules))
		return;
	notice = g_strdup_printf("the unwind rules of %s are larger than the limit of %u MiB, so its stacks rely on "
				 "frame pointers",
				 file->path, EH_FRAME_MAX_BYTES >> 20);
	profile_add_notice(builder->profile, notice);
}

static void add_files(struct builder *builder)
{
	for (guint i = 0; i < builder->window->files->len; i++) {
		MappedFile *file = builder->window->files->pdata[i];
		struct identity identity;

		file_finder_await(builder->setting->finder, file, &identity);
		if (mapped_file_python(file))
			explain_python(builder, file);
		explain_rules(builder, file);
		g_hash_table_insert(builder->binaries, file,
				    GUINT_TO_POINTER(add_binary(builder->profile, file->path, &identity)));
	}
}

/* An address that we cannot place is left out, since it would give away where the kernel is. */
static guint32 add_kernel_location(const struct builder *builder, guint32 era, guint64 address)
{
	const struct kernel_binary *core = kernel_symbols_core(builder->setting->kernel), *binary = core;
	struct location location = { .kind = FRAME_KERNEL };
	struct kernel_binary module;

	if (core && (address < core->start || address >= core->end))
		binary = module_history_find(builder->setting->modules, era, address, &module) ? &module : NULL;
	if (binary) {
		location.binary = add_binary(builder->profile, binary->path, &binary->identity);
		location.offset = address - binary->start;
	} else if (!core) {
		profile_add_notice(builder->profile,
				   "kernel frames have no names, since /proc/kallsyms hides addresses from kstrobe; "
				   "run as root, with kernel.kptr_restrict at 0 or 1");
	}
	return profile_add_location(builder->profile, location);
}

static guint32 push_kernel_frames(struct builder *builder, guint32 stack, const struct kstrobe_sample *key)
{
	const guint64 *addresses = sample_kernel_frames(key);
	guint32 era = window_key_context(key).module_era;

	if (key->kernel_frames && era != builder->era) {
		builder->era = era;
		g_hash_table_remove_all(builder->kernel_locations);
	}
	for (guint i = key->kernel_frames; i-- > 0;) {
		void *address = GSIZE_TO_POINTER(addresses[i] - (i > 0));
		guint32 location = GPOINTER_TO_UINT(g_hash_table_lookup(builder->kernel_locations, address));

		if (!location) {
			location = add_kernel_location(builder, builder->era, GPOINTER_TO_SIZE(address));
			g_hash_table_insert(builder->kernel_locations, address, GUINT_TO_POINTER(location));
		}
		stack = profile_add_stack(builder->profile, stack, location);
	}
	return stack;
}

static guint32 add_user_location(const struct builder *builder, struct user_frame frame)
{
	Profile *profile = builder->profile;
	struct location location = {};

	if (frame.file) {
		location.offset = frame.offset;
		location.binary = GPOINTER_TO_UINT(g_hash_table_lookup(builder->binaries, frame.file));
	} else if (frame.runtime) {
		struct function function = { .name = profile_add_string(profile, frame.runtime->name),
					     .file = profile_add_string(profile, frame.runtime->file) };

		location.binary = add_binary(profile, frame.runtime->binary, &(struct identity){});
		location.line =
			profile_add_line(profile, (struct line){ .function = profile_add_function(profile, function),
								 .number = frame.runtime->line });
	}
	return profile_add_location(profile, location);
}

static struct user_frame frame_at(const struct builder *builder, const struct window_entry *entry, guint index,
				  guint64 time_ns)
{
	struct user_frame frame = g_array_index(builder->window->frames, struct user_frame, entry->first_frame + index);
	const RuntimeFrame *named = NULL;

	if (entry->has_jit_frames && frame.file && file_is_jit_memory(frame.file))
		named = jit_namer_find(builder->jit_namer, entry->image, frame.offset, time_ns);
	return named ? (struct user_frame){ .runtime = named } : frame;
}

static guint32 push_user_frames(struct builder *builder, guint32 stack, const struct window_entry *entry,
				guint64 time_ns)
{
	guint shared = stack == builder->path_root ? builder->path->len : 0;

	builder->path_root = stack;
	g_array_set_size(builder->path, entry->frame_count);
	for (guint depth = 0; depth < entry->frame_count; depth++) {
		struct user_frame frame = frame_at(builder, entry, entry->frame_count - 1 - depth, time_ns);
		struct path_step *step = &g_array_index(builder->path, struct path_step, depth);

		if (depth >= shared || step->frame.file != frame.file || step->frame.offset != frame.offset) {
			shared = 0;
			step->frame = frame;
			step->stack = profile_add_stack(builder->profile, stack, add_user_location(builder, frame));
		}
		stack = step->stack;
	}
	return stack;
}

static guint32 push_named(Profile *profile, guint32 stack, const char *name, enum frame_kind kind)
{
	struct location location = { .line = profile_add_named_line(profile, name), .kind = kind };

	return profile_add_stack(profile, stack, profile_add_location(profile, location));
}

static guint32 push_entry(struct builder *builder, guint32 stack, guint index, guint64 time_ns)
{
	const struct window_entry *entry = &g_array_index(builder->window->entries, struct window_entry, index);

	if (entry->flags)
		stack = push_named(builder->profile, stack,
				   entry->flags & KSTROBE_SAMPLE_INCOMPLETE ? FRAME_INCOMPLETE : FRAME_TRUNCATED,
				   FRAME_MARKER);
	return push_kernel_frames(builder, push_user_frames(builder, stack, entry, time_ns),
				  window_key(builder->window, index));
}

/* A span has names for a stack, so that the usual reports say something of it. */
static guint32 stack_of(struct builder *builder, guint index, guint32 label_set, guint64 time_ns)
{
	const struct kstrobe_sample *key = window_key(builder->window, index);
	guint32 stack = push_entry(builder, 0, index, time_ns), waker = window_facts(key)->waker;
	Profile *profile = builder->profile;
	struct reading reading;

	window_reading_read(sample_section(key, SECTION_READING, 0), &reading);
	if (reading.leaf)
		return push_named(profile, stack, reading.leaf, key->kernel_frames ? FRAME_KERNEL : FRAME_NATIVE);
	if (waker)
		return push_entry(builder, push_named(profile, stack, FRAME_WOKEN_BY, FRAME_MARKER), waker - 1,
				  time_ns);
	if (key->record.source < SOURCE_REQUESTS)
		return stack;

	stack = push_named(profile, 0, profile_label_text(profile, label_set, LABEL_ENDPOINT), FRAME_NATIVE);
	if (key->record.source == SOURCE_SPANS)
		stack = push_named(profile, stack, profile_label_text(profile, label_set, LABEL_SPAN), FRAME_NATIVE);
	return stack;
}

static void add_backlog(const struct builder *builder, guint source)
{
	const struct kstrobe_tally *backlog = &builder->window->backlog[source];

	series_add_loss(builder->series[source], "backlog", backlog->samples, backlog->weight);
}

static void add_derived_series(struct builder *builder, guint source, const char *profiler, const char *event,
			       const char *unit)
{
	builder->series[source] = profile_add_series(builder->profile, profiler, event, unit, builder->setting->source);
	add_backlog(builder, source);
}

static void add_series(struct builder *builder, guint index)
{
	const struct event *event = &g_array_index(builder->setting->events, struct event, index);
	const struct kstrobe_stats *stats = &builder->window->stats[index];
	struct series *series = profile_add_series(builder->profile, event->profiler, event->name, event->unit,
						   builder->setting->source);

	builder->series[index] = series;
	series->period = series->frequency_hz ? 0 : event->source.period;
	series->frequency_hz = series->frequency_hz ?: event->source.frequency_hz;
	series->throttled += stats->throttled;
	for (guint cause = 0; cause < KSTROBE_LOSS_CAUSES; cause++) {
		struct kstrobe_tally lost = stats->lost[cause];

		/* The module weighs hits, and does not know what they would have measured. */
		if (event->source.type == KSTROBE_SOURCE_PROBE && !g_str_equal(event->unit, event->name))
			lost = (struct kstrobe_tally){ .samples = lost.weight };
		series_add_loss(series, capture_loss_name(cause), lost.samples, lost.weight);
	}
	series_add_loss(series, "missed_by_probe", builder->window->missed_hits[index], 0);
	add_backlog(builder, index);

	if (event_has_branches(event)) {
		add_derived_series(builder, SOURCE_TAKEN, PROFILER_LBR, EVENT_TAKEN, event->unit);
		add_derived_series(builder, SOURCE_FALL_THROUGHS, PROFILER_LBR, EVENT_FALL_THROUGHS, event->unit);
	}
}

static void add_all_series(struct builder *builder)
{
	for (guint i = 0; i < builder->setting->events->len; i++)
		add_series(builder, i);
	if (!builder->setting->has_requests)
		return;

	add_derived_series(builder, SOURCE_REQUESTS, PROFILER_REQUESTS, EVENT_REQUESTS, UNIT_NANOSECONDS);
	series_add_loss(builder->series[SOURCE_REQUESTS], "span_ring_full", builder->window->lost_spans, 0);
	if (builder->setting->keeps_times)
		add_derived_series(builder, SOURCE_SPANS, PROFILER_REQUESTS, EVENT_SPANS, UNIT_NANOSECONDS);
}

/* Its time matters only if the entry has moments. */
static void add_samples(struct builder *builder, struct moment moment, guint64 samples)
{
	const Window *window = builder->window;
	struct entry entry = { .label_set = labeller_label(builder->labeller, moment.entry),
			       .weight = moment.weight,
			       .samples = samples };

	entry.stack = stack_of(builder, moment.entry, entry.label_set, moment.time_ns + moment.duration_ns);
	if (builder->setting->keeps_times) {
		entry.time_unix_ns = (gint64)(window->start_unix_ns + (moment.time_ns - window->start_ns));
		entry.duration_ns = moment.duration_ns;
	}
	series_add_entry(builder->series[window_key(window, moment.entry)->record.source], entry);
}

static void add_entries(struct builder *builder)
{
	const Window *window = builder->window;

	for (guint i = 0; !builder->setting->keeps_times && i < window->entries->len; i++) {
		const struct window_entry *entry = &g_array_index(window->entries, struct window_entry, i);

		if (!entry->has_moments && (entry->weight || entry->samples))
			add_samples(builder, (struct moment){ .weight = entry->weight, .entry = i }, entry->samples);
	}
	for (guint i = 0; i < window->moments->len; i++) {
		const struct moment *moment = &g_array_index(window->moments, struct moment, i);

		add_samples(builder, *moment, moment->samples);
	}
}

Profile *window_to_profile(const Window *window)
{
	const struct window_setting *setting = window->setting;
	g_autoptr(GHashTable) binaries = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) kernel_locations = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(struct path_step));
	Profile *profile = profile_create();
	g_autoptr(Labeller) labeller = labeller_create(window, profile);
	struct builder builder = { .window = window,
				   .setting = setting,
				   .profile = profile,
				   .labeller = labeller,
				   .binaries = binaries,
				   .kernel_locations = kernel_locations,
				   .path = path };

	profile->start_unix_ns = window->start_unix_ns;
	profile->duration_ns = window->end_ns - window->start_ns;
	if (window->missed_changes)
		profile_add_notice(profile, "some starts of processes and loads of libraries were not seen, so those "
					    "that were short-lived may lack names");

	for (guint i = 0; i < window->notices->len; i++)
		profile_add_notice(profile, window->notices->pdata[i]);

	add_files(&builder);
	builder.jit_namer = jit_namer_create(window, setting->jit_reader, profile);
	add_all_series(&builder);
	add_entries(&builder);
	snapshots_keep_latest(profile);
	jit_namer_finish(builder.jit_namer);
	return profile;
}
