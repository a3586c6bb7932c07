/* SPDX-License-Identifier: GPL-2.0 */
/* Libraries that few commands need, and whose own libraries would be most of the time that each takes to start. */
#pragma once

/* The function @name of a library, which is loaded at its first use. */
#define LATE_FUNCTION(soname, name) ((typeof(&(name)))late_library_find(soname, #name))

#define HTTPD(name) LATE_FUNCTION("libmicrohttpd.so.12", MHD_##name)
#define KMOD(name)  LATE_FUNCTION("libkmod.so.2", kmod_##name)

/* If either is missing, the program ends with a message, as it would have at its start. */
void *late_library_find(const char *soname, const char *name);
