// SPDX-License-Identifier: GPL-2.0
#include "daemon/script/stacks.h"

#include <string.h>

#include "daemon/capture/runtime_frame.h"
#include "daemon/symbolize/index.h"
#include "daemon/symbolize/module_history.h"
#include "daemon/unwind/unwinder.h"
#include "lib/text.h"

#define MAX_BYTES ((gsize)64 << 20)

/* These two are keys, and have no padding. */
struct code {
	guint32 path; /* or the whole name of a frame that is in no file */
	guint32 identity;
	guint32 is_kernel;
	guint32 is_name;
};

struct step {
	guint64 offset;
	guint32 code; /* 0 if the offset is an address in nothing that we know */
	guint32 is_return;
};

struct stacks {
	Processes *processes;
	Programs *programs;
	gboolean unwinds;
	Knowledge *knowledge, *own_knowledge;
	FileFinder *finder;
	ModuleHistory *modules;
	Unwinder *unwinder;

	Intern *texts, *codes, *stacks;
	guint32 kernel_code;
	gsize bytes;
	guint64 refused;
	GArray *steps; /* of the stack that is being added */
};

Stacks *stacks_create(Processes *processes, gboolean unwinds)
{
	Stacks *stacks = g_new(Stacks, 1);

	*stacks = (Stacks){ .processes = processes,
			    .unwinds = unwinds,
			    .texts = intern_create(),
			    .codes = intern_create(),
			    .stacks = intern_create(),
			    .steps = g_array_new(FALSE, FALSE, sizeof(struct step)) };
	return stacks;
}

void stacks_destroy(Stacks *stacks)
{
	g_clear_pointer(&stacks->unwinder, unwinder_destroy);
	g_clear_pointer(&stacks->finder, file_finder_destroy);
	g_clear_pointer(&stacks->modules, module_history_destroy);
	g_clear_pointer(&stacks->own_knowledge, knowledge_destroy);
	intern_destroy(stacks->texts);
	intern_destroy(stacks->codes);
	intern_destroy(stacks->stacks);
	g_array_unref(stacks->steps);
	g_free(stacks);
}

void stacks_use_knowledge(Stacks *stacks, Knowledge *knowledge)
{
	stacks->knowledge = knowledge;
}

void stacks_use_programs(Stacks *stacks, Programs *programs)
{
	stacks->programs = programs;
}

static Knowledge *knowledge_of(Stacks *stacks)
{
	return stacks->knowledge ?: (stacks->knowledge = stacks->own_knowledge = knowledge_create(TRUE));
}

static guint32 add_code(Stacks *stacks, struct code code, const char *path, const struct identity *identity)
{
	guint32 known = intern_count(stacks->codes), id;

	if (stacks->bytes >= MAX_BYTES)
		return 0;
	code.path = intern_add(stacks->texts, path, strlen(path) + 1);
	code.identity = identity ? intern_add(stacks->texts, identity, sizeof(*identity)) : 0;
	id = intern_add(stacks->codes, &code, sizeof(code));
	stacks->bytes += id > known ? strlen(path) + sizeof(code) + sizeof(*identity) : 0;
	return id;
}

static struct step locate_in_kernel(Stacks *stacks, guint64 address, guint64 time_ns)
{
	const struct kernel_binary *core = kernel_symbols_core(knowledge_of(stacks)->kernel);
	const struct code code = { .is_kernel = TRUE };
	struct kernel_binary module;

	if (core && address >= core->start && address < core->end) {
		stacks->kernel_code = stacks->kernel_code ?: add_code(stacks, code, core->path, &core->identity);
		return (struct step){ .offset = address - core->start, .code = stacks->kernel_code };
	}

	if (!stacks->modules)
		stacks->modules =
			module_history_create("/proc", "/sys", module_history_subscribe(), stacks->knowledge->kernel);
	if (!module_history_find(stacks->modules, module_history_era(stacks->modules, time_ns), address, &module))
		return (struct step){ .offset = address };
	return (struct step){ .offset = address - module.start,
			      .code = add_code(stacks, code, module.path, &module.identity) };
}

static guint32 add_file(Stacks *stacks, MappedFile *file, const struct process *process,
			const struct kstrobe_sample *sample)
{
	struct identity identity = {};

	file_finder_request(stacks->finder, file, process, sample);
	return add_code(stacks, (struct code){}, file->path,
			file_finder_await(stacks->finder, file, &identity) ? &identity : NULL);
}

static void add_named_step(Stacks *stacks, const char *name)
{
	struct step step = { .code = add_code(stacks, (struct code){ .is_name = TRUE }, name, NULL) };

	g_array_append_val(stacks->steps, step);
}

static void add_user_steps(void *data, const struct kstrobe_sample *sample, guint cpu G_GNUC_UNUSED,
			   const struct process *process)
{
	RuntimeFrame *const *named = sample_runtime_frames(sample);
	const struct mapping *mapping = NULL;
	Stacks *stacks = data;
	guint32 code = 0;

	for (guint i = 0; i < sample->user_frames; i++) {
		guint64 address = sample_user_frames(sample)[i];

		if (named && named[i]) {
			add_named_step(stacks, named[i]->name);
			continue;
		}
		if (!mapping || !mapping_contains(mapping, address - (i > 0))) {
			mapping = address_space_find(process->space, address - (i > 0));
			/* What is in no mapping may be private data. */
			if (!mapping) {
				add_named_step(stacks, FRAME_INCOMPLETE);
				return;
			}
			code = add_file(stacks, mapping->file, process, sample);
		}
		g_array_append_vals(stacks->steps,
				    &(struct step){ address - mapping->start + mapping->offset, code, i > 0 }, 1);
	}
	if (sample->flags & (KSTROBE_SAMPLE_INCOMPLETE | KSTROBE_SAMPLE_TRUNCATED))
		add_named_step(stacks, sample->flags & KSTROBE_SAMPLE_INCOMPLETE ? FRAME_INCOMPLETE : FRAME_TRUNCATED);
}

static void prepare_for_users(Stacks *stacks)
{
	if (stacks->finder)
		return;
	knowledge_of(stacks);
	stacks->finder = file_finder_create(stacks->knowledge->files, stacks->knowledge->symbolizer, stacks->unwinds);
	file_finder_use_programs(stacks->finder, stacks->programs);
	stacks->unwinder = unwinder_create(stacks->finder, KSTROBE_DEFAULT_USER_FRAMES, add_user_steps, stacks);
}

void stacks_add_record(Stacks *stacks, const struct kstrobe_record *record)
{
	if (record->type != KSTROBE_RECORD_PYTHON_CODE || !stacks->unwinder)
		return;
	/* No sample waits there. This forgets old code, without which the room for it would run out for good. */
	unwinder_retry(stacks->unwinder, record->time_ns);
	unwinder_add_python_code(stacks->unwinder, record);
}

static guint64 take_steps(Stacks *stacks, guint64 limit)
{
	gsize bytes = MIN(stacks->steps->len, limit) * sizeof(struct step);
	guint32 id = bytes ? intern_find(stacks->stacks, stacks->steps->data, bytes) : 0;

	if (!id && bytes && stacks->bytes >= MAX_BYTES) {
		stacks->refused++;
	} else if (!id && bytes) {
		id = intern_add(stacks->stacks, stacks->steps->data, bytes);
		stacks->bytes += bytes;
	}
	g_array_set_size(stacks->steps, 0);
	return id;
}

guint64 stacks_add_kernel(Stacks *stacks, const struct kstrobe_sample *sample, guint64 limit)
{
	for (guint i = 0; i < MIN(sample->kernel_frames, limit); i++) {
		struct step step = locate_in_kernel(stacks, sample_kernel_frames(sample)[i], sample->record.time_ns);

		step.is_return = i > 0;
		g_array_append_val(stacks->steps, step);
	}
	return take_steps(stacks, limit);
}

guint64 stacks_add_user(Stacks *stacks, const struct kstrobe_sample *sample, guint64 limit)
{
	if (!sample->user_frames)
		return 0;

	prepare_for_users(stacks);
	unwinder_add(stacks->unwinder, sample, 0, processes_find(stacks->processes, sample));
	if (unwinder_holds(stacks->unwinder, G_MAXUINT64))
		unwinder_flush(stacks->unwinder);
	return take_steps(stacks, limit);
}

guint64 stacks_count_refused(const Stacks *stacks)
{
	return stacks->refused;
}

/* An address in nothing that we know is left out, since it may give away where the kernel is. */
static struct location location_of(const Stacks *stacks, struct step step, Profile *profile)
{
	const struct code *code = step.code ? intern_key(stacks->codes, step.code, NULL) : NULL;
	const char *path = code ? intern_key(stacks->texts, code->path, NULL) : NULL;
	const struct identity *identity =
		code && code->identity ? intern_key(stacks->texts, code->identity, NULL) : &(struct identity){};
	struct binary binary = { .path = code && !code->is_name ? profile_add_string(profile, path) : 0,
				 .build_id = profile_add_string(profile, identity->build_id),
				 .file_id = profile_add_string(profile, identity->file_id) };

	if (!code)
		return (struct location){ .kind = FRAME_KERNEL };
	if (code->is_name)
		return (struct location){ .line = profile_add_named_line(profile, path),
					  .kind = g_str_equal(path, FRAME_INCOMPLETE) ||
								  g_str_equal(path, FRAME_TRUNCATED)
							  ? FRAME_MARKER
							  : FRAME_NATIVE };
	return (struct location){ .offset = step.offset - step.is_return,
				  .binary = profile_add_binary(profile, binary),
				  .kind = code->is_kernel ? FRAME_KERNEL : FRAME_NATIVE };
}

guint32 stacks_push(Stacks *stacks, guint64 stack, gboolean of_kernel, Profile *profile, guint32 caller)
{
	gsize bytes = 0;
	const struct step *steps = stack ? intern_key(stacks->stacks, stack, &bytes) : NULL;

	if (!steps || (location_of(stacks, steps[0], profile).kind == FRAME_KERNEL) != of_kernel)
		return caller;
	for (gsize i = bytes / sizeof(*steps); i-- > 0;)
		caller = profile_add_stack(profile, caller,
					   profile_add_location(profile, location_of(stacks, steps[i], profile)));
	return caller;
}

void stacks_forget(Stacks *stacks)
{
	Intern **tables[] = { &stacks->texts, &stacks->codes, &stacks->stacks };

	for (gsize i = 0; i < G_N_ELEMENTS(tables); i++) {
		intern_destroy(*tables[i]);
		*tables[i] = intern_create();
	}
	stacks->kernel_code = 0;
	stacks->bytes = 0;
}

/* The function that @step is in and where it starts, or NULL. */
static char *find_function(Stacks *stacks, struct step step, guint64 *start)
{
	const struct code *code = step.code ? intern_key(stacks->codes, step.code, NULL) : NULL;
	const struct identity *identity =
		code && code->identity ? intern_key(stacks->texts, code->identity, NULL) : NULL;
	struct symbol_frame frames[INDEX_MAX_FRAMES];
	guint64 offset = step.offset - step.is_return;
	g_autoptr(SymbolIndex) index = NULL;
	guint count;

	if (!identity)
		return NULL;
	if (code->is_kernel)
		return kernel_symbols_locate(stacks->knowledge->kernel, intern_key(stacks->texts, code->path, NULL),
					     identity->build_id, offset, start);

	index = symbolizer_await_index(stacks->knowledge->symbolizer, identity->file_id);
	count = index ? symbol_index_find(index, offset, frames) : 0;
	if (!count)
		return NULL;
	*start = symbol_index_extent(index, offset).start ?: step.offset;
	return g_strdup(*frames[count - 1].name ? frames[count - 1].name : frames[count - 1].linkage_name);
}

static char *describe_step(Stacks *stacks, struct step step)
{
	const struct code *code = step.code ? intern_key(stacks->codes, step.code, NULL) : NULL;
	const char *path = code ? intern_key(stacks->texts, code->path, NULL) : NULL;
	guint64 start = 0;
	g_autofree char *function = find_function(stacks, step, &start);

	if (function)
		return g_strdup_printf("%s+%" G_GUINT64_FORMAT, function, step.offset - start);
	if (!code)
		return g_strdup_printf("0x%" G_GINT64_MODIFIER "x", step.offset);
	if (code->is_name)
		return g_strdup(path);
	return g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", strrchr(path, '/') ? strrchr(path, '/') + 1 : path,
			       step.offset);
}

char *stacks_describe(Stacks *stacks, guint64 stack, guint indent)
{
	gsize bytes = 0;
	const struct step *steps = stack ? intern_key(stacks->stacks, stack, &bytes) : NULL;
	GString *text = g_string_new(stack ? "\n" : "");

	for (gsize i = 0; i < bytes / sizeof(*steps); i++) {
		g_autofree char *name = describe_step(stacks, steps[i]);
		g_autofree char *safe = text_for_terminal(name);

		g_string_append_printf(text, "%*s%s\n", indent, "", safe);
	}
	return g_string_free(text, FALSE);
}

char *stacks_name_address(Stacks *stacks, const struct kstrobe_sample *sample, guint64 address, gboolean is_user)
{
	const struct process *process =
		is_user && sample->user_frames ? processes_find(stacks->processes, sample) : NULL;
	const struct mapping *mapping = process ? address_space_find(process->space, address) : NULL;
	struct step step = {};
	guint64 start;

	if (mapping) {
		prepare_for_users(stacks);
		step.offset = address - mapping->start + mapping->offset;
		step.code = add_file(stacks, mapping->file, process, sample);
	} else if (!is_user) {
		step = locate_in_kernel(stacks, address, sample->record.time_ns);
	}
	return find_function(stacks, step, &start) ?: g_strdup_printf("0x%" G_GINT64_MODIFIER "x", address);
}
