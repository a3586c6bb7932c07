/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/*
 * A C++ function's name without its template arguments, parameters and qualifiers: "std::vector::push_back". Other
 * names are copied as they are; @linkage_name tells which is which.
 */
char *short_name(const char *name, const char *linkage_name);
