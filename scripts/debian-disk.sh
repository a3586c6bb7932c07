#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# debian-disk.sh FOLDER DEB...: writes disk, vmlinuz and initrd.img in FOLDER, for a guest with a Debian 12 of its own.
# The packages wait in its /root/build/deb, and what they depend on in apt's cache, since the guest has no network.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

# An emulator would take long to unpack a compiler and headers, so the system has DKMS already.
packages=systemd-sysv,udev,dbus,linux-image-amd64,linux-headers-amd64,dkms

# This machine's mirrors, and its way to reach them. The initramfs gets only the drivers for the disk.
bootstrap() {
	say "Installing Debian 12 into $root"
	mkdir -p "$root/etc/initramfs-tools/conf.d" "$root/usr/share/initramfs-tools/modules.d"
	echo MODULES=list >"$root/etc/initramfs-tools/conf.d/guest"
	printf '%s\n' virtio_pci virtio_blk ext4 >"$root/usr/share/initramfs-tools/modules.d/guest"
	# shellcheck disable=SC2016
	apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Origin: Debian' | sort -u |
		unshare --mount mmdebstrap --quiet --variant=minbase --include=$packages --skip=check/empty \
			--aptopt="$(apt-config dump --no-empty Acquire | grep -v ::IndexTargets)" bookworm "$root" -
	touch "$root/.installed"
}

(($# >= 2)) || die "usage: debian-disk.sh FOLDER DEB..."
((EUID == 0)) || die "only root can install a Debian in a folder"
folder=$1
root=$cache/debian-root-$(sha256sum <<<$packages | cut -c1-12)

lock_cache debian-root
if [[ ! -f $root/.installed ]]; then
	rm -rf "$root"
	bootstrap
fi

rm -rf "$root/root/build"
install -D -m 644 -t "$root/root/build/deb" "${@:2}"
chroot "$root" sh -ec 'apt-get -qq update; apt-get -qq install --download-only /root/build/deb/*.deb; apt-cache gencaches' >&2

install -D "$top/tests/vm/agent.sh" "$root/usr/local/sbin/guest-agent"
install -m 644 "$top/tests/vm/agent.service" "$root/etc/systemd/system/guest-agent.service"
chroot "$root" sh -ec 'systemctl --quiet enable guest-agent; systemctl --quiet mask serial-getty@ttyS0'
mkdir -p "$root/share"
printf '%s\n' '/dev/vda / ext4 defaults 0 0' 'share /share 9p trans=virtio,version=9p2000.L,msize=512000 0 0' >"$root/etc/fstab"

cp "$root/vmlinuz" "$root/initrd.img" "$folder"
mkfs.ext4 -q -F -d "$root" "$folder/disk" 4G >&2
