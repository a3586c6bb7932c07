// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "daemon/doctor/diagnosis.h"
#include "lib/error.h"
#include "tools/cli/commands.h"

static const char *const verdict_words[] = {
	[VERDICT_OK] = "ok",
	[VERDICT_NOTE] = "note",
	[VERDICT_WARNING] = "warn",
	[VERDICT_OBSTACLE] = "FAIL",
};

static GPtrArray *examine(const char *root)
{
	g_autofree char *device = g_build_filename(root, KSTROBE_DEVICE, NULL);
	g_autoptr(Host) host = NULL;
	struct handshake outcome;
	int fd = handshake_open(device, &outcome);

	if (fd >= 0)
		close(fd);

	host = host_create(root, &outcome);
	return diagnosis_run(host);
}

static void print_finding(const struct finding *finding)
{
	printf("%-5s %-10s %s\n", verdict_words[finding->verdict], finding->subject, finding->text);
	if (finding->remedy)
		printf("%16s -> %s\n", "", finding->remedy);
}

int command_doctor(int argc, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autoptr(GPtrArray) findings = NULL;
	g_autofree char *root = NULL;
	const GOptionEntry options[] = {
		{ "root", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &root, "Examine a laid-out machine", "DIR" },
		G_OPTION_ENTRY_NULL,
	};
	gboolean usable;

	g_option_context_set_summary(context, "Says whether the module can be used and, if not, what mends it.\n"
					      "It changes nothing. The exit status is 0 if the module is usable.");
	g_option_context_add_main_entries(context, options, NULL);
	if (!g_option_context_parse(context, &argc, &argv, error))
		return COMMAND_ERROR;
	if (argc > 1) {
		error_usage(error, "doctor takes no arguments, and got '%s'", argv[1]);
		return COMMAND_ERROR;
	}

	findings = examine(root ? root : "/");
	for (guint i = 0; i < findings->len; i++)
		print_finding(findings->pdata[i]);

	usable = !diagnosis_first_obstacle(findings);
	puts(usable ? "\nThe module is ready." : "\nThe module cannot be used. Start with the first FAIL above.");
	return usable ? 0 : KSTROBE_ERROR_FAILED;
}
