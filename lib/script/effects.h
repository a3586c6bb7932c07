/* SPDX-License-Identifier: GPL-2.0 */
/* What running an action can do, which decides how its hits may travel. */
#pragma once

#include "lib/script/script.h"

/*
 * Whether all it does is add, by values of the hit other than its time, to maps that no action looks at between two
 * intervals. Its hits may then come in any order, and equal ones as one.
 */
gboolean script_action_only_adds(const Script *script, const ScriptAction *action);
