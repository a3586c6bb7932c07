/* SPDX-License-Identifier: GPL-2.0 */
/* Untrusted names, made fit to show. */
#pragma once

#include <glib.h>

/*
 * A copy of @text that is valid UTF-8 and one line, and cannot steer a terminal. Control characters become "\x1b" and
 * the like; bidirectional controls and other invisible formatting characters become "\u202e" and the like.
 */
char *text_for_terminal(const char *text);

/* The same as one field of a CSV file. Where a spreadsheet would take it for a formula, it gets a ' in front. */
char *text_for_csv(const char *text);

/* The columns that the result of text_for_terminal() takes. */
gsize text_width(const char *text);

/* Shortens @line to @width columns, the last of which is then an ellipsis. A width of 0 is no limit. */
void text_cut(GString *line, gsize width);

/* By their bytes, for sorting an array of strings. */
int text_compare_pointers(const void *a, const void *b);
