/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/* A C++ or Rust symbol as its source would spell it, without a return type or hash. NULL for any other. */
char *demangle(const char *symbol);

/* Of a part or a copy that the compiler has made, such as "f.cold" or "f.isra.0": the function's own symbol. Or NULL.
 */
char *demangle_part(const char *symbol);
