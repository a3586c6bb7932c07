#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# initramfs.sh KERNEL-FOLDER ARCH FILE: packs what a guest needs to reach the host's files: busybox for the Debian
# architecture ARCH, the drivers that this kernel has as modules, and the guest's own scripts.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=scripts/debian.sh
. "$top/scripts/debian.sh"

kernel=${1:?usage: initramfs.sh KERNEL-FOLDER ARCH FILE} arch=${2:?} file=${3:?}
busybox=$cache/busybox-$arch
staging=$(mktemp -d)
trap 'rm -r "$staging"' EXIT

lock_cache "busybox-$arch"
if [[ ! -f $busybox ]]; then
	say "Unpacking Debian's busybox-static for $arch into $busybox"
	debian_update "$arch"
	debian_unpack "$arch" "$staging/package" busybox-static
	install "$staging/package/bin/busybox" "$busybox"
fi

root=$staging/root
mkdir -p "$root/drivers"
cp "$busybox" "$root/busybox"
install "$top/tests/vm/init.sh" "$root/init"
install "$top/tests/vm/agent.sh" "$root/agent"

# The numbers keep the order in which they must be loaded.
modprobe -C /dev/null -d "$kernel/root" -S "$(<"$kernel/release")" --show-depends -a virtio_pci 9pnet_virtio 9p overlay |
	awk '$1 == "insmod" && !seen[$2]++ { printf "%02d %s\n", n++, $2 }' |
	while read -r number driver; do
		xz -dcf "$driver" >"$root/drivers/$number.ko"
	done

(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$file"
