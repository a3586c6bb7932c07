#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lint-module.sh OUTPUT: builds the kernel code afresh in OUTPUT with W=1 and sparse, and fails on any warning about
# our files. What the two say about the kernel's own headers is not ours to mend.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

output=$(realpath -m "${1:?usage: lint-module.sh OUTPUT}")
status=0

# check KERNEL SOURCE [KBUILD-ARGUMENT...]
check() {
	local log=$output/$1-${2##*/}.log

	echo "  SPARSE  $2 on $1"
	if ! KERNEL=$1 "$top/scripts/module.sh" "$2" "$output" W=1 C=1 "${@:3}" >"$log" 2>&1; then
		cat "$log" >&2
		status=1
	elif grep -F '.tree/' "$log" | grep -iE '(warning|error):' | grep -v '^WARNING: modpost: "_*kunit' |
		sed 's|^[^ ]*\.tree/||' | grep . >&2; then
		status=1
	fi
}

rm -rf "$output"
mkdir -p "$output"
for kernel in 6.1 6.12 arm64 arm64-6.12; do
	check $kernel kmod
done
check 6.12 tests/vm/faulty
check 6.12 tests/vm/busy
# A stock kernel has KUnit's headers but not its symbols. That spares lint the building of the debug kernel.
check 6.12 tests/kunit KBUILD_MODPOST_WARN=1
exit $status
