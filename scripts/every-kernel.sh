#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# every-kernel.sh: builds the module against each set of headers that Debian's archive offers, for both architectures,
# and fails if any does not build or gives a warning. It keeps nothing.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=scripts/debian.sh
. "$top/scripts/debian.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
status=0

for arch in amd64 arm64; do
	debian_update $arch
	# Unlike a meta-package's name, that of a release has three numbers.
	packages=$(debian_apt $arch apt-cache pkgnames linux-headers- | grep -E -- "-[0-9]+(\.[0-9]+){2}.*-$arch" | sort -V)
	for package in $packages; do
		debian_unpack_headers $arch "$scratch/root" "$package"
		if KDIR=$scratch/root/usr/src/$package "$top/scripts/module.sh" kmod "$scratch/root/built" KCFLAGS=-Werror \
			>"$scratch/log" 2>&1; then
			echo "built   ${package#linux-headers-}"
		else
			echo "FAILED  ${package#linux-headers-}"
			cat "$scratch/log" >&2
			status=1
		fi
		rm -r "$scratch/root"
	done
done
exit $status
