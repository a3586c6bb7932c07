/* SPDX-License-Identifier: GPL-2.0 */
/* A presenter on the command line: its options, its input files and its output. */
#pragma once

#include "lib/presenter.h"

/* @presenter begins as zeros, but for what the command sets. */
void presenter_add_options(Presenter *presenter, GOptionContext *context);

/* All but --format and --function, for a command that has its own formats. */
void presenter_add_row_options(Presenter *presenter, GOptionContext *context);

/* Only --where, --event, --profiler and --value, for a command that shows the series by itself. */
void presenter_add_series_options(Presenter *presenter, GOptionContext *context);

/* --output and --symbols, for a command that calls presenter_write(). */
void presenter_add_file_options(Presenter *presenter, GOptionContext *context);

/* The files that were named, or else the default one if it is there. */
const char *const *presenter_inputs(char **paths, GError **error);

/* A usage error if @output, which may be NULL, is one of @paths. */
gboolean presenter_check_output(const char *const *paths, const char *output, GError **error);

/* Names frames from the @folders of --symbols. */
gboolean presenter_name_from(Profile *profile, char **folders, GError **error);

/* As presenter_show(), with names from --symbols, and to where --output says. */
gboolean presenter_write(const Presenter *presenter, Profile *profile, GError **error);
