// SPDX-License-Identifier: GPL-2.0
#include "daemon/doctor/finding.h"

#include "lib/text.h"

/* Findings quote logs and files, and go to a terminal. */
static G_GNUC_PRINTF(1, 0) char *format_line(const char *format, va_list arguments)
{
	g_autofree char *raw = g_strdup_vprintf(format, arguments);

	return text_for_terminal(raw);
}

struct finding *finding_create(enum verdict verdict, const char *format, ...)
{
	struct finding *finding = g_new0(struct finding, 1);
	va_list arguments;

	finding->verdict = verdict;
	va_start(arguments, format);
	finding->text = format_line(format, arguments);
	va_end(arguments);
	return finding;
}

void finding_destroy(struct finding *finding)
{
	g_free(finding->text);
	g_free(finding->remedy);
	g_free(finding);
}

struct finding *finding_remedy(struct finding *finding, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	finding->remedy = format_line(format, arguments);
	va_end(arguments);
	return finding;
}
