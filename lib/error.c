// SPDX-License-Identifier: GPL-2.0
#include "lib/error.h"

#include <errno.h>
#include <stdio.h>

#include "lib/http.h"
#include "lib/text.h"

G_DEFINE_QUARK(kstrobe, kstrobe_error)

#define RETURN_ERROR(code)                                                                            \
	do {                                                                                          \
		va_list arguments;                                                                    \
		va_start(arguments, format);                                                          \
		g_propagate_error(error, g_error_new_valist(KSTROBE_ERROR, code, format, arguments)); \
		va_end(arguments);                                                                    \
		return FALSE;                                                                         \
	} while (0)

gboolean error_failed(GError **error, const char *format, ...)
{
	RETURN_ERROR(KSTROBE_ERROR_FAILED);
}

gboolean error_usage(GError **error, const char *format, ...)
{
	RETURN_ERROR(KSTROBE_ERROR_USAGE);
}

gboolean error_errno(GError **error, const char *format, ...)
{
	const char *cause = g_strerror(errno);
	g_autofree char *context = NULL;
	va_list arguments;

	va_start(arguments, format);
	context = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return error_failed(error, "%s: %s", context, cause);
}

gboolean error_is_usage(const GError *error)
{
	return error->domain == G_OPTION_ERROR || g_error_matches(error, KSTROBE_ERROR, KSTROBE_ERROR_USAGE) ||
	       g_error_matches(error, HTTP_ERROR, 400);
}

int error_report(const GError *error)
{
	notice("%s", error->message);
	return error_is_usage(error) ? KSTROBE_ERROR_USAGE : KSTROBE_ERROR_FAILED;
}

void notice(const char *format, ...)
{
	g_autoptr(GString) safe = g_string_new(NULL);
	g_autofree char *message = NULL;
	g_auto(GStrv) lines = NULL;
	va_list arguments;

	va_start(arguments, format);
	message = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	/* Later lines are indented, so that a name with a newline in it cannot pass for a message of ours. */
	lines = g_strsplit(message, "\n", -1);
	for (char **line = lines; *line; line++) {
		g_autofree char *text = text_for_terminal(*line);

		g_string_append_printf(safe, "%s%s", line == lines ? "" : "\n  ", text);
	}
	fprintf(stderr, "%s: %s\n", g_get_application_name(), safe->str);
}
