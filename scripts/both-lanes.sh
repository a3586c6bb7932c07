#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# both-lanes.sh COMMAND...: runs pytest's two lanes at once, shows one after the other, and ends with their sums.
set -uo pipefail

logs=$(mktemp -d)
trap 'rm -r "$logs"' EXIT
status=0

# In a pipeline, unlike in the background, both get a Ctrl-C.
{ "$@" --lane 2 >"$logs/2" 2>&1; } | "$@" --lane 1 2>&1 | tee "$logs/1" || status=1
cat "$logs/2"
tail -qn 1 "$logs"/[12] | awk '{ passed += $1; failed += $3; skipped += $5 }
	END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }'
exit $status
