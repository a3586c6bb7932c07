// SPDX-License-Identifier: GPL-2.0
#include "daemon/window_profile.h"

#include "daemon/window_jit.h"
#include "daemon/window_labels.h"

struct builder {
	const Window *window;
	const struct window_setting *setting;
	Profile *profile;
	struct series *series[KSTROBE_MAX_SOURCES];
	Labeller *labeller;
	JitNamer *jit_namer;
	GHashTable *binaries;	       /* MappedFile -> binary id */
	GHashTable *kernel_locations;  /* address -> location id */
	guint32 era;		       /* of those addresses */
	guint32 truncated, incomplete; /* stack ids, made when needed */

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

static void add_files(struct builder *builder)
{
	for (guint i = 0; i < builder->window->files->len; i++) {
		MappedFile *file = builder->window->files->pdata[i];
		struct identity identity;

		file_finder_await(builder->setting->finder, file, &identity);
		if (mapped_file_python(file))
			explain_python(builder, file);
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
		binary = module_history_find(builder->window->modules, era, address, &module) ? &module : NULL;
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

	if (key->kernel_frames && key->key_module_era != builder->era) {
		builder->era = key->key_module_era;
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
		location.line = profile_add_line(
			profile, (struct line){ profile_add_function(profile, function), frame.runtime->line, 0 });
	}
	return profile_add_location(profile, location);
}

static struct user_frame frame_at(const struct builder *builder, const struct window_entry *entry, guint index,
				  guint64 time_ns)
{
	struct user_frame frame = g_array_index(builder->window->frames, struct user_frame, entry->first_frame + index);
	const RuntimeFrame *named = NULL;

	if (entry->has_moments && frame.file && file_is_jit_memory(frame.file))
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

static guint32 marker_stack(Profile *profile, guint32 *stack, const char *name)
{
	if (!*stack) {
		struct location location = { .line = profile_add_named_line(profile, name), .kind = FRAME_MARKER };

		*stack = profile_add_stack(profile, 0, profile_add_location(profile, location));
	}
	return *stack;
}

static guint32 stack_of(struct builder *builder, const struct window_entry *entry, const struct kstrobe_sample *key,
			guint64 time_ns)
{
	guint32 root = 0;

	if (entry->flags & KSTROBE_SAMPLE_INCOMPLETE)
		root = marker_stack(builder->profile, &builder->incomplete, FRAME_INCOMPLETE);
	else if (entry->flags & KSTROBE_SAMPLE_TRUNCATED)
		root = marker_stack(builder->profile, &builder->truncated, FRAME_TRUNCATED);
	return push_kernel_frames(builder, push_user_frames(builder, root, entry, time_ns), key);
}

static struct series *add_series(const struct builder *builder, guint index)
{
	const struct event *event = &g_array_index(builder->setting->events, struct event, index);
	const struct kstrobe_stats *stats = &builder->window->stats[index];
	const struct kstrobe_tally *backlog = &builder->window->backlog[index];
	struct series *series =
		profile_add_series(builder->profile, PROFILER_CPU, event->name, event->unit, builder->setting->source);

	series->period = event->source.period;
	series->frequency_hz = event->source.frequency_hz;
	series->throttled = stats->throttled;
	for (guint cause = 0; cause < KSTROBE_LOSS_CAUSES; cause++)
		series_add_loss(series, capture_loss_name(cause), stats->lost[cause].samples,
				stats->lost[cause].weight);
	series_add_loss(series, "backlog", backlog->samples, backlog->weight);
	return series;
}

/* @time_ns matters only if the entry has moments. */
static void add_samples(struct builder *builder, guint index, guint64 time_ns, guint64 weight, guint64 samples)
{
	const struct window_entry *entry = &g_array_index(builder->window->entries, struct window_entry, index);
	const struct kstrobe_sample *key = window_key(builder->window, index);

	series_add_entry(builder->series[key->record.source],
			 (struct entry){ stack_of(builder, entry, key, time_ns),
					 labeller_label(builder->labeller, entry, key), weight, samples });
}

static void add_entries(struct builder *builder)
{
	const Window *window = builder->window;

	for (guint i = 0; i < builder->setting->events->len; i++)
		builder->series[i] = add_series(builder, i);

	for (guint i = 0; i < window->entries->len; i++) {
		const struct window_entry *entry = &g_array_index(window->entries, struct window_entry, i);

		if (!entry->has_moments)
			add_samples(builder, i, 0, entry->weight, entry->samples);
	}
	for (guint i = 0; i < window->moments->len; i++) {
		const struct moment *moment = &g_array_index(window->moments, struct moment, i);

		add_samples(builder, moment->entry, moment->time_ns, moment->weight, 1);
	}
}

Profile *window_to_profile(const Window *window, const struct window_setting *setting)
{
	g_autoptr(GHashTable) binaries = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) kernel_locations = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(struct path_step));
	Profile *profile = profile_create();
	g_autoptr(Labeller) labeller = labeller_create(window, setting, profile);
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

	add_files(&builder);
	builder.jit_namer = jit_namer_create(window, setting->jit_reader, profile);
	add_entries(&builder);
	jit_namer_finish(builder.jit_namer);
	return profile;
}
