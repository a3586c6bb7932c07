#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# conda-python.sh RELEASE: makes sure that conda-forge's CPython RELEASE, such as 3.13 or 3.14t, is in the cache, and
# prints its folder. It needs micromamba.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

release=${1:?usage: conda-python.sh RELEASE}
folder=$cache/python/$release
packages=("python=${release%t}")
[[ $release != *t ]] || packages+=(python-freethreading)

lock_cache "python-$release"
if [[ ! -f $folder/.installed ]]; then
	say "Installing conda-forge's Python $release into $folder"
	rm -rf "$folder"
	micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "${packages[@]}" >&2
	# As Debian ships its own.
	strip "$folder/bin/python${release%t}"
	touch "$folder/.installed"
fi
echo "$folder"
