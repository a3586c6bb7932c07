/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the simple parts of a predicate into the module's tests, so that what they rule out is never recorded. */
#pragma once

#include "daemon/probes/probe.h"
#include "daemon/script/fetches.h"

/* Returns whether the tests say all that @predicate does. */
gboolean predicates_compile(const struct fetcher *fetcher, const ScriptNode *predicate, Probe *probe);

/* FALSE if there is no room. The test's fetch is filled in. */
gboolean predicates_add_test(Probe *probe, struct kstrobe_fetch fetch, struct kstrobe_test test);
