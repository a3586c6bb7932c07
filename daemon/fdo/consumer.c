// SPDX-License-Identifier: GPL-2.0
#include "daemon/fdo/consumer.h"

#include <gio/gio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/error.h"

#define OLDEST_RELEASE 19
#define NEWEST_RELEASE 40

static const struct consumer *const consumers[] = { &llvm_consumer, &bolt_consumer, &llvm_context_consumer };

const struct consumer *consumer_find(const char *name, GError **error)
{
	for (gsize i = 0; i < G_N_ELEMENTS(consumers); i++)
		if (!g_ascii_strcasecmp(consumers[i]->name, name))
			return consumers[i];
	error_usage(error, "--format takes llvm|bolt|llvm-context, not '%s'", name);
	return NULL;
}

char *consumer_find_tool(const struct consumer *consumer, const char *chosen, GError **error)
{
	char *path = NULL;

	for (int release = NEWEST_RELEASE; !chosen && !path && release >= OLDEST_RELEASE; release--) {
		g_autofree char *name = g_strdup_printf("%s-%d", consumer->tool, release);

		path = g_find_program_in_path(name);
	}
	path = path ?: g_find_program_in_path(chosen ?: consumer->tool);
	if (!path)
		error_failed(error, "there is no %s; `apt install %s` brings it, and --tool names one elsewhere",
			     chosen ?: consumer->tool, consumer->package);
	return path;
}

static void pass_on_complaints(const struct consumer *consumer, GBytes *said)
{
	g_autofree char *text = g_strndup(g_bytes_get_data(said, NULL) ?: "", g_bytes_get_size(said));
	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);

	for (char **line = lines; *line; line++)
		if (g_regex_match_simple("warning|error", *line, G_REGEX_CASELESS, 0) &&
		    !(consumer->idle_warnings && g_regex_match_simple(consumer->idle_warnings, *line, 0, 0)))
			notice("%s: %s", consumer->tool, *line);
}

static gboolean run_tool(const struct consumer *consumer, const char *tool, const Program *program, const int fds[2],
			 GError **error)
{
	g_autoptr(GSubprocessLauncher) launcher =
		g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_MERGE);
	g_autofree char *binary = g_canonicalize_filename(program->path, NULL);
	const char *command[G_N_ELEMENTS(consumer->arguments) + 2] = { tool };
	g_autoptr(GSubprocess) child = NULL;
	g_autoptr(GBytes) said = NULL;
	gsize count = 0;

	for (; consumer->arguments[count]; count++)
		command[count + 1] = consumer->arguments[count];
	command[count + 1] = binary;
	g_subprocess_launcher_take_fd(launcher, dup(fds[0]), 3);
	g_subprocess_launcher_take_fd(launcher, dup(fds[1]), 4);

	child = g_subprocess_launcher_spawnv(launcher, command, error);
	if (!child || !g_subprocess_communicate(child, NULL, NULL, &said, NULL, error))
		return FALSE;
	pass_on_complaints(consumer, said);
	return g_subprocess_get_successful(child) || error_failed(error, "%s has failed on %s", tool, program->path);
}

GBytes *consumer_make(const struct consumer *consumer, const char *tool, const Program *program, const Counts *counts,
		      GError **error)
{
	const int fds[] = { memfd_create("counts", MFD_CLOEXEC), memfd_create("result", MFD_CLOEXEC) };
	FILE *input = fdopen(fds[0], "w");
	g_autoptr(GMappedFile) result = NULL;

	if (input)
		consumer->write_input(program, counts, input);
	if (!input || fds[1] < 0 || fflush(input))
		error_errno(error, "cannot hand the counts to %s", tool);
	else if (run_tool(consumer, tool, program, fds, error))
		result = g_mapped_file_new_from_fd(fds[1], FALSE, error);

	if (input)
		fclose(input);
	close(fds[1]);
	return result ? g_mapped_file_get_bytes(result) : NULL;
}
