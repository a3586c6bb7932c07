/* SPDX-License-Identifier: GPL-2.0 */
/* Libraries that few commands need, and whose own libraries would be most of the time that each takes to start. */
#pragma once

#include <glib.h>

/* The function @name of a library, which is loaded at its first use. Each place that names it looks it up once. */
#define LATE_FUNCTION(soname, name)                                                  \
	({                                                                           \
		static void *found;                                                  \
		if (g_once_init_enter(&found))                                       \
			g_once_init_leave(&found, late_library_find(soname, #name)); \
		(typeof(&(name)))found;                                              \
	})

#define HTTPD(name) LATE_FUNCTION("libmicrohttpd.so.12", MHD_##name)
#define KMOD(name)  LATE_FUNCTION("libkmod.so.2", kmod_##name)

/* If either is missing, the program ends with a message, as it would have at its start. */
void *late_library_find(const char *soname, const char *name);
