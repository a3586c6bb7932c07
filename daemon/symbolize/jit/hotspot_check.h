/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a process may be sent the SIGQUIT that starts a JVM's attach listener. Any other process could die of it. */
#pragma once

#include "daemon/symbolize/jit/target.h"

/*
 * Only if it is a HotSpot JVM, of version 16 or later and run by the JDK's launcher, that has finished starting,
 * allows attaching, handles the signal, is not stopped, and has no listener yet.
 */
gboolean hotspot_can_take_signal(const Target *target, GError **error);
