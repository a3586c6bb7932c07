/* SPDX-License-Identifier: GPL-2.0 */
/* What is kept of a file for its disassembly: its headers and its code, each at its offset, with zeros between. */
#pragma once

#include <glib.h>

/* Empty if the file is not linked, has no code, or has code past the size of an index. */
GBytes *code_extract(int fd);
