/* SPDX-License-Identifier: GPL-2.0 */
/* Who is at the other end of a TCP connection within this machine. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* The user who made the socket that is connected to @fd. */
gboolean peer_find_user(int fd, uid_t *user, GError **error);
