/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The subcommands. Each gets the arguments from its own name on. It either sets @error, which decides the exit status
 * (return COMMAND_ERROR then), or returns the exit status.
 */
#pragma once

#include <glib.h>

#define COMMAND_ERROR	  1
#define DEFAULT_RECORDING "kstrobe.out"

int command_annotate(int argc, char **argv, GError **error);
int command_count(int argc, char **argv, GError **error);
int command_diff(int argc, char **argv, GError **error);
int command_doctor(int argc, char **argv, GError **error);
int command_fdo(int argc, char **argv, GError **error);
int command_query(int argc, char **argv, GError **error);
int command_record(int argc, char **argv, GError **error);
int command_report(int argc, char **argv, GError **error);
int command_run(int argc, char **argv, GError **error);
int command_script(int argc, char **argv, GError **error);
int command_status(int argc, char **argv, GError **error);
int command_stream(int argc, char **argv, GError **error);
int command_symbols(int argc, char **argv, GError **error);
int command_top(int argc, char **argv, GError **error);
int command_web(int argc, char **argv, GError **error);
