/* SPDX-License-Identifier: GPL-2.0 */
/* The project's GError domain. A message names the cause and the way out, and is printed once, by a main(). */
#pragma once

#include <glib.h>

#define KSTROBE_ERROR kstrobe_error_quark()

/* The first two are also exit statuses. */
enum kstrobe_error {
	KSTROBE_ERROR_FAILED = 1,
	KSTROBE_ERROR_USAGE = 2,
	KSTROBE_ERROR_NO_MODULE,   /* there is no /dev/kstrobe */
	KSTROBE_ERROR_UNSUPPORTED, /* this machine cannot sample the event */
	KSTROBE_ERROR_NO_DAEMON,
	KSTROBE_ERROR_NO_BATCH, /* of the time that was asked for */
};

GQuark kstrobe_error_quark(void);

/* Each of these sets @error and returns FALSE. error_errno() appends ": " and the text of errno. */
gboolean error_failed(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
gboolean error_usage(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
gboolean error_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Whether the mistake is in what was asked for. */
gboolean error_is_usage(const GError *error);

/* Prints "PROGRAM: message" on stderr, and returns the exit status that goes with it. */
int error_report(const GError *error);

/* Prints "PROGRAM: message" on stderr, with any control characters in it made harmless. */
void notice(const char *format, ...) G_GNUC_PRINTF(1, 2);
