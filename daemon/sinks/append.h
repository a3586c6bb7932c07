/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <glib.h>

/* Writes all of @frame at @fd's position. Otherwise it takes back what it wrote, and returns FALSE with errno set. */
gboolean append_whole(int fd, GBytes *frame);
