/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/* A C++ or Rust symbol as its source would spell it, without a return type or hash. NULL for any other. */
char *demangle(const char *symbol);
