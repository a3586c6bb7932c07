/* SPDX-License-Identifier: GPL-2.0 */
/* Where finished batches go. A pipeline calls its sinks from one thread, which is not the one that drains. */
#pragma once

#include "lib/profile.h"

struct sink {
	/* @encoded is what batch_encode() made of @profile. A sink deals with its own failures. */
	void (*write)(struct sink *sink, const Profile *profile, GBytes *encoded);
};
