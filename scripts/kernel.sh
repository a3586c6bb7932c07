#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# kernel.sh NAME: makes sure that a guest kernel is in the cache, and prints its folder. That holds
#   vmlinuz    the image
#   build/     what a module is built against
#   release    its `uname -r`
#   root/      the unpacked packages, with lib/modules/RELEASE
# NAME is 6.1, 6.12, 6.1-rt, 6.12-rt, arm64, arm64-6.12 or debug. Debian's meta-packages decide the release. To move
# on to their newest, remove the folder.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=scripts/debian.sh
. "$top/scripts/debian.sh"

# unpack_stock ARCH SUFFIX: the kernel behind the meta-packages linux-{image,headers}-SUFFIX.
unpack_stock() {
	local arch=$1 root=$folder/root image headers release

	say "Unpacking Debian's linux-image-$2 and its headers into $folder"
	debian_update "$arch"
	[[ $arch == "$host_arch" ]] || debian_update "$host_arch"
	image=$(debian_depends "$arch" "linux-image-$2")
	headers=$(debian_depends "$arch" "linux-headers-$2")
	release=${headers#linux-headers-}

	debian_unpack_headers "$arch" "$root" "$headers"
	debian_unpack "$arch" "$root" "$image"
	depmod -b "$root" "$release"
	ln -s "root/boot/vmlinuz-$release" "$folder/vmlinuz"
	ln -s "root/usr/src/$headers" "$folder/build"
	echo "$release" >"$folder/release"
}

build_debug() {
	local source=$folder/source build=$folder/build missing

	say "Building the debug kernel from Debian's linux-source-6.12 in $folder (once; about 40 CPU-minutes)"
	debian_update "$host_arch"
	debian_unpack "$host_arch" "$folder/package" linux-source-6.12
	mkdir "$source"
	tar -xf "$folder"/package/usr/src/linux-source-6.12.tar.xz --strip-components=1 -C "$source"
	rm -r "$folder/package"

	unset MAKEFLAGS MFLAGS MAKELEVEL
	make -s -C "$source" O="$build" tinyconfig >/dev/null
	cat "$debug_config" >>"$build/.config"
	make -s -C "$build" olddefconfig 2>/dev/null
	missing=$(grep '^CONFIG_' "$debug_config" | grep -vxFf "$build/.config" || true)
	[[ -z $missing ]] || die "the debug kernel's configuration did not take: $missing"
	make -s -C "$build" -j"$(nproc)" bzImage modules >"$folder/log" 2>&1 ||
		die "the debug kernel did not build; see $folder/log"
	make -s -C "$build" INSTALL_MOD_PATH="$folder/root" modules_install >&2

	ln -s build/arch/x86/boot/bzImage "$folder/vmlinuz"
	cp "$build/include/config/kernel.release" "$folder/release"
}

name=${1:?usage: kernel.sh NAME}
host_arch=$(dpkg --print-architecture)
debug_config=$top/tests/vm/debug-kernel.config
folder=$cache/kernels/$name
[[ $name != debug ]] || folder+=-$(grep -E '^(# )?CONFIG_' "$debug_config" | sort | sha256sum | cut -c1-12)

lock_cache "kernel-$name"
if [[ ! -f $folder/release ]]; then
	rm -rf "$folder"
	mkdir -p "$folder"
	case $name in
	6.1) unpack_stock amd64 amd64 ;;
	6.12) unpack_stock amd64 6.12-amd64 ;;
	6.1-rt) unpack_stock amd64 rt-amd64 ;;
	6.12-rt) unpack_stock amd64 6.12-rt-amd64 ;;
	arm64) unpack_stock arm64 arm64 ;;
	arm64-6.12) unpack_stock arm64 6.12-arm64 ;;
	debug) build_debug ;;
	*) die "no kernel is named '$name'; there are 6.1, 6.12, 6.1-rt, 6.12-rt, arm64, arm64-6.12 and debug" ;;
	esac
fi
echo "$folder"
