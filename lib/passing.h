/* SPDX-License-Identifier: GPL-2.0 */
/* How much of a series passes through each location. A stack that passes twice counts twice, so this only ranks. */
#pragma once

#include "lib/view.h"

/* By location id, in the view's measure. */
guint64 *passing_by_location(const Profile *profile, const struct series *series, const struct view *view);
