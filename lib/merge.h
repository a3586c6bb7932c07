/* SPDX-License-Identifier: GPL-2.0 */
/* Sums of profiles. */
#pragma once

#include "lib/view.h"

/*
 * Adds @from to @into. Series of one event and unit are summed, whatever their sources. Durations add up, and the start
 * is the earliest. Where the two profiles' own labels differ, each moves to its samples. A snapshot replaces
 * an earlier one.
 */
void profile_merge(Profile *into, const Profile *from);

/* The series of @into to which @from would be added, made if need be. It takes on @from's source and rate. */
struct series *profile_series_like(Profile *into, const struct series *from);

/* Takes the numbers of @folded to be @into's weights or counts, adds them to it, and removes @folded. */
void profile_merge_folded(Profile *profile, struct series *into, struct series *folded, enum measure measure);

/* Sums any number of profiles, one at a time. The sum's duration is the time that they cover, as coverage.h has it. */
typedef struct merger Merger;

Merger *merger_create(void);
void merger_destroy(Merger *merger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Merger, merger_destroy)

/* The hook may change each profile before it joins the sum, or return FALSE to keep it out. It does not see repeats. */
typedef gboolean (*merger_hook)(Profile *profile, void *data);
void merger_set_hook(Merger *merger, merger_hook hook, void *data);

/* Repeats are then dropped without a notice. */
void merger_expect_repeats(Merger *merger);

/* Takes @profile over. One whose id has been added before is dropped. Fails if the sum passes a profile's limits. */
gboolean merger_add(Merger *merger, Profile *profile, GError **error);

/* Adds a notice to the sum. */
void merger_warn(Merger *merger, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Hands over the sum. Fails if merger_add() ever did. */
Profile *merger_finish(Merger *merger, GError **error);
