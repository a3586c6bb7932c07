#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# module.sh SOURCE OUTPUT [KBUILD-ARGUMENT...]: builds the modules of the folder SOURCE (such as kmod) as
# OUTPUT/RELEASE/*.ko. The environment chooses the kernel:
#   KERNEL  a guest kernel's name (see kernel.sh), or
#   KDIR    a folder of headers, or
#   KVER    a release; the running kernel's by default
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

headers_of_release() {
	local file

	if [[ -f /lib/modules/$1/build/Makefile ]]; then
		echo "/lib/modules/$1/build"
		return
	fi
	for file in "$cache"/kernels/*/release; do
		if [[ -f $file && $(<"$file") == "$1" ]]; then
			echo "${file%/*}/build"
			return
		fi
	done
	die "there are no headers for kernel $1 in /lib/modules/$1/build;" \
		"run 'apt-get install linux-headers-$1', or name their folder with KDIR="
}

source=${1:?usage: module.sh SOURCE OUTPUT [KBUILD-ARGUMENT...]}
output=${2:?}
shift 2

if [[ -n ${KERNEL:-} ]]; then
	headers=$("$top/scripts/kernel.sh" "$KERNEL")/build
else
	headers=${KDIR:-$(headers_of_release "${KVER:-$(uname -r)}")}
fi
[[ -f $headers/include/generated/utsrelease.h ]] ||
	die "$headers holds no configured kernel headers; KDIR should be a folder like /lib/modules/RELEASE/build"
release=$(cut -d'"' -f2 "$headers/include/generated/utsrelease.h")
[[ ${KVER:-$release} == "$release" ]] || die "the headers in $headers are for kernel $release, not $KVER"

if grep -qx CONFIG_ARM64=y "$headers/include/config/auto.conf" && [[ $(uname -m) != aarch64 ]]; then
	set -- ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- "$@"
fi

# kbuild writes beside its sources, so it gets a tree of links to ours.
output=$(realpath -m "$output/$release")
tree=$output/${source##*/}.tree
mkdir -p "$tree/$(dirname "$source")"
exec {lock}<"$tree"
flock "$lock"
find "$tree" -xtype l -delete
cp -rsf "$top/kmod" "$top/include" "$top/VERSION" "$tree"
cp -rsfT "$top/$source" "$tree/$source"

# Type information for eBPF is of no use to this module, and making it would need pahole.
unset O KERNEL
make -s -C "$headers" M="$tree/$source" CONFIG_DEBUG_INFO_BTF_MODULES= "$@" modules

for module in "$tree/$source"/*.ko; do
	if ! cmp -s "$module" "$output/${module##*/}"; then
		cp --remove-destination "$module" "$output"
		echo "  MODULE  $(realpath --relative-base="$top" "$output/${module##*/}")"
	fi
done
