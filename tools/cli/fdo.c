// SPDX-License-Identifier: GPL-2.0
#include "daemon/fdo/estimate.h"
#include "daemon/fdo/consumer.h"
#include "lib/error.h"
#include "lib/output.h"
#include "lib/view.h"
#include "tools/cli/commands.h"
#include "tools/cli/presenter_flags.h"
#include "tools/cli/remote_query.h"
#include "tools/cli/server_flags.h"

/* The share of samples that are alone at their instruction is about that of the time at instructions with none. */
#define MAX_UNSEEN_PERCENT 5
#define MIN_SAMPLES	   1000

typedef struct fdo_flags {
	char *binary, *format, *output, *tool, *since, *until, *run;
	GStrv where, paths;
	ServerFlags server;
} FdoFlags;

static void fdo_flags_deinit(FdoFlags *flags)
{
	g_free(flags->binary);
	g_free(flags->format);
	g_free(flags->output);
	g_free(flags->tool);
	g_free(flags->since);
	g_free(flags->until);
	g_free(flags->run);
	g_strfreev(flags->where);
	g_strfreev(flags->paths);
	server_flags_deinit(&flags->server);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FdoFlags, fdo_flags_deinit)

static gboolean parse(FdoFlags *flags, int argc, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("--binary BIN [FILE...]");
	const GOptionEntry options[] = {
		{ "binary", 0, 0, G_OPTION_ARG_FILENAME, &flags->binary,
		  "The program or library that was sampled, before it was stripped", "BIN" },
		{ "format", 'f', 0, G_OPTION_ARG_FILENAME, &flags->format, "The default is llvm",
		  "llvm|bolt|llvm-context" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &flags->output, "Write here, not to standard output",
		  "FILE" },
		{ "tool", 0, 0, G_OPTION_ARG_FILENAME, &flags->tool,
		  "llvm-profgen or llvm-bolt; the default is the newest", "PATH" },
		{ "where", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->where, "Keep the samples that match", "EXPR" },
		{ "since", 0, 0, G_OPTION_ARG_STRING, &flags->since,
		  "From this long ago, or this date; the default is all of the files, or " DEFAULT_SINCE, "TIME" },
		{ "until", 0, 0, G_OPTION_ARG_STRING, &flags->until, "Up to this long ago, or this date", "TIME" },
		{ "run", 0, 0, G_OPTION_ARG_STRING, &flags->run, "With --server: one profile, trigger or run", "NAME" },
		{ G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->paths, NULL, NULL },
		{ 0 },
	};

	g_option_context_set_summary(context, "Writes what `clang -fprofile-sample-use` or `llvm-bolt -data` takes.\n"
					      "FILE is " DEFAULT_RECORDING " unless named.");
	g_option_context_add_main_entries(context, options, NULL);
	server_flags_add_options(&flags->server, context);
	if (!g_option_context_parse(context, &argc, &argv, error) || !server_flags_prepare(&flags->server, error))
		return FALSE;

	if (!flags->binary)
		return error_usage(error, "fdo needs --binary, to say which program or library is to be optimised");
	if (flags->server.url && flags->paths)
		return error_usage(error, "samples come from files or from --server; give one of them");
	if (!flags->server.url && flags->run)
		return error_usage(error, "--run goes with --server; --where 'run == NAME' chooses among files");
	return presenter_check_output((const char *const[]){ flags->binary, NULL }, flags->output, error);
}

static const char *id_of(const Program *program)
{
	return *program->identity.build_id ? program->identity.build_id : program->identity.file_id;
}

/* A collector sends only the stacks that pass through the program. */
static Selection *create_selection(const FdoFlags *flags, const Program *program, GError **error)
{
	g_autofree char *of_program = g_strdup_printf("binary == \"%s\"", id_of(program));
	g_autoptr(GStrvBuilder) conditions = g_strv_builder_new();
	g_auto(GStrv) where = NULL;

	if (flags->where)
		g_strv_builder_addv(conditions, (const char **)flags->where);
	if (flags->server.url)
		g_strv_builder_add(conditions, of_program);
	where = g_strv_builder_end(conditions);
	return selection_create(*where ? where : NULL, NULL, FALSE, error);
}

static Profile *read_samples(const FdoFlags *flags, const Program *program, GError **error)
{
	g_autoptr(Selection) selection = create_selection(flags, program, error);
	const char *since = flags->since ?: flags->server.url ? NULL : "@0";
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(Profile) profile = NULL;
	const char *const *paths;
	struct time_range range;

	if (!selection || !time_range_parse("--", since, flags->until, &range, error))
		return NULL;
	if (flags->server.url)
		profile = remote_query(&flags->server.peer, wish_of_selection(pool, selection, range, flags->run),
				       selection, error);
	else if ((paths = presenter_inputs(flags->paths, error)) && presenter_check_output(paths, flags->output, error))
		profile = selection_read_range(selection, paths, range, error);
	return profile && selection_apply(selection, profile, &(struct view){}, error) ? g_steal_pointer(&profile)
										       : NULL;
}

static gboolean report_coverage(const Evidence *evidence, GError **error)
{
	const char *things = evidence->has_branch_records ? "branch records" : "samples";
	const Program *program = evidence->program;
	double unseen_percent = amount_percent(evidence->lone_samples, evidence->own_samples);

	if (!evidence->own_samples && evidence->foreign_samples)
		return error_failed(error,
				    "the profile is of another build, %s, and %s is %s; name the binary that was "
				    "sampled, or record this one",
				    evidence->foreign_id, program->path, id_of(program));
	if (!evidence->own_samples)
		return error_failed(error,
				    "no CPU sample or branch record is of %s, whose id is %s; they may be of another "
				    "build, time or profiler",
				    program->path, id_of(program));

	notice("%" PRIu64
	       " %s are of %s, %.1f%% of all; they reach %u of its %u functions, and about %.1f%% of its work",
	       evidence->own_samples, things, program->path,
	       amount_percent(evidence->own_samples, evidence->all_samples), evidence->routines, program->routines->len,
	       100 - unseen_percent);
	if (evidence->foreign_samples)
		notice("%" PRIu64 " %s of other builds, such as %s, are left out", evidence->foreign_samples, things,
		       evidence->foreign_id);
	if (evidence->own_samples < MIN_SAMPLES || unseen_percent > MAX_UNSEEN_PERCENT)
		notice("these are too few %s, so warm code may be taken for cold; record for longer, or with a higher "
		       "-F",
		       things);
	return TRUE;
}

static GBytes *convert(const FdoFlags *flags, const struct consumer *consumer, const Program *program, GError **error)
{
	g_autofree char *tool =
		consumer->check(program, error) ? consumer_find_tool(consumer, flags->tool, error) : NULL;
	g_autoptr(Profile) profile = tool ? read_samples(flags, program, error) : NULL;
	g_autoptr(Counts) counts = counts_create();
	g_autoptr(Evidence) evidence =
		profile ? evidence_create(profile, program, counts, consumer->wants_contexts) : NULL;

	if (!evidence || !report_coverage(evidence, error))
		return NULL;
	if (evidence->has_branch_records)
		evidence_count_records(evidence);
	else
		estimate_counts(evidence);
	return consumer_make(consumer, tool, program, counts, error);
}

int command_fdo(int argc, char **argv, GError **error)
{
	g_auto(FdoFlags) flags = { 0 };
	const struct consumer *consumer =
		parse(&flags, argc, argv, error) ? consumer_find(flags.format ?: "llvm", error) : NULL;
	g_autoptr(Program) program = consumer ? program_open(flags.binary, error) : NULL;
	g_autoptr(Output) output = program ? output_open(flags.output, error) : NULL;
	g_autoptr(GBytes) result = output ? convert(&flags, consumer, program, error) : NULL;

	if (!result)
		return COMMAND_ERROR;
	if (!g_bytes_get_size(result)) {
		error_failed(error, "%s has made nothing of these samples", consumer->tool);
		return COMMAND_ERROR;
	}
	fwrite(g_bytes_get_data(result, NULL), 1, g_bytes_get_size(result), output->file);
	return output_finish(output, error) ? 0 : COMMAND_ERROR;
}
