/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a profile has what a query asks about. A misspelt key must not pass for an empty result. */
#pragma once

#include "lib/profile.h"
#include "lib/query/query.h"

/*
 * Fails for a key that no sample has, and for a test that suits none of a label's values. If @more_follows, the
 * profile is one of a stream, whose next batch may have the key; that is then a notice.
 */
gboolean known_keys_check(Query *query, Profile *profile, gboolean more_follows, GError **error);

/* The same for its labels alone. Each mistake is a notice, which begins with the name of the query's text. */
void known_keys_note(Query *query, Profile *profile);
