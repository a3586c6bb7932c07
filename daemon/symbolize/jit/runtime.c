// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/jit/runtime.h"

#include <string.h>

#include "daemon/maps/procfs.h"

/* "JS:*name file:line:column", or from Node 18 with no column. The mark is the tier, which changes as code gets hot. */
#define V8_FUNCTION                                                              \
	"^(?:JS|LazyCompile|Function|InterpretedFunction|Script|Eval):[~^+*]?'?" \
	"(?|(.*?) ((?:/|[a-z]+:).*?)|(.*) (.*?)):(\\d+)(?::\\d+)?$"

static void rename_code(CodeName *name, char *text)
{
	g_free(name->name);
	name->name = text;
}

static gboolean is_script_path(const char *text)
{
	return (*text == '/' && strchr(text + 1, '.')) || g_str_has_prefix(text, "node:") ||
	       g_str_has_prefix(text, "file:");
}

static void tidy_v8(CodeName *name)
{
	static GRegex *regex;
	g_autoptr(GMatchInfo) match = NULL;
	g_auto(GStrv) parts = NULL;

	if (g_once_init_enter(&regex))
		g_once_init_leave(&regex, g_regex_new(V8_FUNCTION, G_REGEX_RAW, 0, NULL));
	if (!g_regex_match(regex, name->name, 0, &match))
		return;

	parts = g_match_info_fetch_all(match);
	rename_code(name, g_strdup(*parts[1] ? parts[1] : "(anonymous)"));
	if (!name->file)
		name->line = g_ascii_strtoull(parts[3], NULL, 10);
	/* Node 20 may write freed memory as a jitdump line's file. The function's own is right, unless it has inlined.
	 */
	if (!name->file || !is_script_path(name->file)) {
		g_free(name->file);
		name->file = g_strdup(parts[2]);
	}
}

/* "long Work.hot(int, long)" */
static void tidy_java(CodeName *name)
{
	const char *space = strchr(name->name, ' '), *bracket = strchr(name->name, '(');

	if (space && bracket && space < bracket && memchr(space, '.', bracket - space) &&
	    g_str_has_suffix(bracket, ")"))
		rename_code(name, g_strndup(space + 1, bracket - space - 1));
}

/* "$lists:sort/1" */
static void tidy_erlang(CodeName *name)
{
	if (name->name[0] == '$' && name->name[1])
		rename_code(name, g_strdup(name->name + 1));
}

static const struct runtime runtimes[] = {
	{
		.binary = "[java]",
		.files = { "*/libjvm.so" },
		.tidy = tidy_java,
		.is_asked_for_map = TRUE,
		.without_names = "wrote no perf map, so Java frames have no names; -XX:+UnlockDiagnosticVMOptions "
				 "-XX:+DumpPerfMapAtExit writes one as it ends",
		.flag = "+PreserveFramePointer",
		.without_flag = "runs without -XX:+PreserveFramePointer, so its stacks lose Java callers",
	},
	{
		.binary = "[node]",
		.files = { "*/node", "*/nodejs", "*/libnode.so*" },
		.tidy = tidy_v8,
		.without_names =
			"wrote no perf map, so JavaScript frames have no names; start it with --perf-basic-prof "
			"--interpreted-frames-native-stack",
		.flag = "interpreted-frames-native-stack",
		.without_flag =
			"runs without --interpreted-frames-native-stack, so JavaScript functions that are not yet "
			"compiled show as the interpreter",
	},
	{
		.binary = "[erlang]",
		.files = { "*/beam.smp", "*/beam.*.smp" },
		.tidy = tidy_erlang,
		.without_names = "wrote no perf map, so Erlang frames have neither names nor callers; start it with "
				 "+JPperf true",
	},
	{
		.binary = "[jit]",
		.tidy = tidy_v8, /* which many programs embed */
		.without_names =
			"runs code that is in no file, and wrote neither /tmp/perf-PID.map nor a jitdump to name it",
	},
};

static const struct runtime *const other = &runtimes[G_N_ELEMENTS(runtimes) - 1];

const struct runtime *runtime_recognise(const AddressSpace *space)
{
	for (guint i = 0; i < space->count; i++) {
		const MappedFile *file = space->mappings[i].file;

		for (const struct runtime *runtime = runtimes; file->inode && runtime != other; runtime++)
			for (const char *const *pattern = runtime->files; *pattern; pattern++)
				if (g_pattern_match_simple(*pattern, file->path))
					return runtime;
	}
	return other;
}

gboolean runtime_is_known(const struct runtime *runtime)
{
	return runtime != other;
}

gboolean runtime_lacks_flag(const struct runtime *runtime, pid_t pid)
{
	static const char *const entries[] = { "cmdline", "environ" };

	for (gsize i = 0; runtime->flag && i < G_N_ELEMENTS(entries); i++) {
		gsize size = 0;
		g_autofree char *words = procfs_read(pid, entries[i], &size);

		/* V8 takes either spelling. */
		for (gsize at = 0; at < size; at++)
			words[at] = words[at] == '_' ? '-' : words[at];
		if (!words || (!i && !size) || memmem(words, size, runtime->flag, strlen(runtime->flag)))
			return FALSE;
	}
	return runtime->flag != NULL;
}
