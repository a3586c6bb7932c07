/* SPDX-License-Identifier: GPL-2.0 */
/* The options that say how to show a profile, and the showing of it. The commands and the collector share them. */
#pragma once

#include "lib/format/format.h"
#include "lib/query/selection.h"

#define TERMINAL_ROWS 40

typedef struct presenter {
	/* As typed. */
	char *format_name;
	char *value;
	GStrv where;
	GStrv by;
	GStrv schemas;
	GStrv symbols;
	char *output;
	char *event;
	char *profiler;
	char *function;
	gboolean lines;
	gboolean full_names;
	int rows; /* G_MININT if not given */

	/* Set by the command. */
	gboolean is_stream;
	gboolean is_of_fleet;
	gboolean is_served;
	GPtrArray *notices;	/* that takes them in place of stderr, or NULL */
	const char *own_format; /* one more for the help, which the command writes by itself */

	/* Worked out from those. */
	const struct format *format;
	enum measure measure;
	Selection *selection;
	char *format_list;
} Presenter;

void presenter_deinit(Presenter *presenter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Presenter, presenter_deinit)

/* Their names, joined by "|". */
char *presenter_list_formats(const Presenter *presenter);

/* Checks the options, once they have been parsed. */
gboolean presenter_prepare(Presenter *presenter, GError **error);

/* The label that is put above the stacks although no key asks for it, or NULL. */
const char *presenter_root_label(const Presenter *presenter);

/* Those of @profile's series that the options ask for; at least one. */
GPtrArray *presenter_choose_series(const Presenter *presenter, Profile *profile, gboolean only_one, GError **error);

/* A sentence for a filter that has kept nothing of @series, or else NULL. */
char *presenter_describe_no_match(const Profile *profile, const struct series *series);

/* Applies the selection, and gives the one series that is asked for. It is an error if no sample of it matches. */
const struct series *presenter_select_series(const Presenter *presenter, Profile *profile, GError **error);

/*
 * Applies the selection, which has marked @profile, and writes the report to @out and the profile's notices to stderr.
 * It changes @profile.
 */
gboolean presenter_show(const Presenter *presenter, Profile *profile, FILE *out, GError **error);

/* The same for a survey that is summed twice: @profile by labels, and @frames by stacks. That may be NULL. */
gboolean presenter_show_apart(const Presenter *presenter, Profile *profile, Profile *frames, FILE *out, GError **error);
