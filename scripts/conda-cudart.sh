#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# conda-cudart.sh RELEASE: makes sure that conda-forge's CUDA runtime RELEASE, such as 12, is in the cache, and prints
# the folder of its library. It needs micromamba.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

release=${1:?usage: conda-cudart.sh RELEASE}
folder=$cache/cudart/$release

lock_cache "cudart-$release"
if [[ ! -f $folder/.installed ]]; then
	say "Installing conda-forge's CUDA runtime $release into $folder"
	rm -rf "$folder"
	micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge \
		"cuda-cudart=$release" >&2
	touch "$folder/.installed"
fi
echo "$folder/lib"
