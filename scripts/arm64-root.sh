#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# arm64-root.sh: makes sure that a small arm64 Debian is unpacked in the cache, and prints its folder. The programs
# are cross-built against it, and arm64 guests run over it.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=scripts/debian.sh
. "$top/scripts/debian.sh"

unpack_root() {
	local closure name link

	say "Unpacking Debian's arm64 libraries into $root"
	mkdir -p "$root"/{usr/{bin,sbin,lib},dev,proc,sys,tmp,run,root,etc}
	for name in bin sbin lib; do
		ln -s "usr/$name" "$root/$name"
	done
	debian_update arm64
	closure=$(debian_closure arm64 "${packages[@]}")
	mapfile -t closure <<<"$closure"
	debian_unpack arm64 "$root" "${closure[@]}"

	# The cross linker would follow an absolute link out of the root.
	find "$root" -type l -lname '/*' | while read -r link; do
		ln -sfnr "$root$(readlink "$link")" "$link"
	done
	ln -sf bash "$root/bin/sh"
	printf 'root:x:0:0::/root:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n' >"$root/etc/passwd"
	printf 'root:x:0:\nnogroup:x:65534:\n' >"$root/etc/group"
	touch "$root/.unpacked"
}

# Where a test's script would notice the difference, the guest has Debian's usual tool. busybox gives the rest.
mapfile -t packages < <("$top/scripts/deps.sh" --list libraries test-libraries)
packages+=(bash coreutils grep kmod sed util-linux python3.11-minimal linux-perf)
root=$cache/arm64-root-$(sha256sum <<<"${packages[*]}" | cut -c1-12)

lock_cache arm64-root
if [[ ! -f $root/.unpacked ]]; then
	rm -rf "$root"
	unpack_root
fi
echo "$root"
