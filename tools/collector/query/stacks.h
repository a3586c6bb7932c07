/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "tools/collector/store/store.h"

/* Reads the stacks with @handles, of guint64, into @profile. Gives a 0, and then their ids there. */
guint32 *stacks_read(Store *store, const GArray *handles, Profile *profile, GError **error);

/* For sums by class: gives, for each class, a stack in @profile that has nothing but that state. */
guint32 *stacks_of_classes(Profile *profile);
