/* SPDX-License-Identifier: GPL-2.0 */
/* The options that say how to show a profile, and the showing of it. `report` and `stream` share them. */
#pragma once

#include "lib/format/format.h"

typedef struct presenter {
	/* As typed. */
	char *format_name;
	char *value;
	GStrv by;
	char *event;
	gboolean lines;
	gboolean full_names;
	int rows; /* G_MININT if not given */

	/* Set by the command. */
	gboolean is_stream;
	const char *own_format; /* one more for the help, which the command writes by itself */

	/* Worked out from those. */
	const struct format *format;
	enum measure measure;
	GPtrArray *keys;
	char *format_list;
} Presenter;

void presenter_deinit(Presenter *presenter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Presenter, presenter_deinit)

/* @presenter begins as zeros, but for what the command sets. */
void presenter_add_options(Presenter *presenter, GOptionContext *context);

/* Checks the options, once they have been parsed. */
gboolean presenter_prepare(Presenter *presenter, GError **error);

/* Writes the report to @out, and the profile's notices to stderr. It may add to both @profile's series and notices. */
gboolean presenter_show(const Presenter *presenter, Profile *profile, FILE *out, GError **error);
