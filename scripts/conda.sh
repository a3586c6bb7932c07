#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# conda.sh NAME RELEASE: makes sure that a release of one of conda-forge's programs is in the cache, and prints its
# folder. It needs micromamba. For example: `cudart 12`, `go 1.26`, `python 3.13`, `python 3.14t`.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

(($# == 2)) || die "usage: conda.sh cudart|go|python RELEASE"
name=$1
release=$2
folder=$cache/$name/$release

case $name-$release in
cudart-*) packages=("cuda-cudart=$release") ;;
go-*) packages=("go-nocgo=$release") ;;
python-*t) packages=("python=${release%t}" python-freethreading) ;;
python-*) packages=("python=$release") ;;
*) die "'$name' is none of cudart, go and python" ;;
esac

lock_cache "$name-$release"
if [[ ! -f $folder/.installed ]]; then
	say "Installing conda-forge's ${packages[*]} into $folder"
	rm -rf "$folder"
	micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "${packages[@]}" >&2
	# As Debian ships its own.
	[[ $name != python ]] || strip "$folder/bin/python${release%t}"
	touch "$folder/.installed"
fi
echo "$folder"
