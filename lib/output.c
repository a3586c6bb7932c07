// SPDX-License-Identifier: GPL-2.0
#include "lib/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/error.h"

/* With the permissions of the file that it will replace, since a profile may be private. */
static FILE *open_temporary(Output *output, mode_t mode)
{
	g_autofree char *folder = g_path_get_dirname(output->path);
	g_autofree char *temporary = g_build_filename(folder, ".kstrobe-XXXXXX", NULL);
	int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, (int)mode);

	if (fd < 0)
		return NULL;
	output->temporary = g_steal_pointer(&temporary);
	return fdopen(fd, "w");
}

Output *output_open(const char *path, GError **error)
{
	g_autoptr(Output) output = g_new0(Output, 1);
	gboolean standard = !path || g_str_equal(path, "-");
	struct stat status;

	output->path = g_strdup(standard ? "standard output" : path);
	if (standard)
		output->file = stdout;
	else if (lstat(path, &status))
		output->file = open_temporary(output, DEFFILEMODE);
	else if (S_ISREG(status.st_mode))
		output->file = open_temporary(output, status.st_mode & ACCESSPERMS);
	else
		output->file = fopen(path, "we");

	if (!output->file) {
		error_errno(error, "cannot write %s", path);
		return NULL;
	}
	return g_steal_pointer(&output);
}

gboolean output_finish(Output *output, GError **error)
{
	if (fflush(output->file) || ferror(output->file) ||
	    (output->temporary && (fsync(fileno(output->file)) || rename(output->temporary, output->path))))
		return error_errno(error, "cannot write %s", output->path);

	g_clear_pointer(&output->temporary, g_free);
	return TRUE;
}

void output_destroy(Output *output)
{
	if (!output)
		return;
	if (output->file && output->file != stdout)
		fclose(output->file);
	if (output->temporary)
		unlink(output->temporary);
	g_free(output->temporary);
	g_free(output->path);
	g_free(output);
}
