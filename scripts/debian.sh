# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Sourced: unpacks Debian packages of any architecture into the cache, without root and without installing them.

# debian_apt ARCH PROGRAM ARGUMENT...: runs apt-get or apt-cache on the cache's own package lists for ARCH.
debian_apt() {
	local arch=$1 program=$2 state=${cache:?}/apt/$1

	shift 2
	"$program" -qq -oAPT::Architecture="$arch" -oAPT::Architectures="$arch" -oDir::State::Lists="$state/lists" \
		-oDir::State::status=/dev/null -oDir::Cache="$state" -oDir::Cache::pkgcache=pkgcache.bin \
		-oAPT::Sandbox::User="$(id -un)" -oDebug::NoLocking=1 -oAcquire::Languages=none "$@"
}

debian_update() {
	mkdir -p "$cache/apt/$1/lists/partial"
	debian_apt "$1" apt-get update
}

# debian_depends ARCH PACKAGE: the names of the packages that PACKAGE depends on directly.
debian_depends() {
	debian_apt "$1" apt-cache depends --important "$2" | awk '$1 == "Depends:" && $2 !~ /^</ { print $2 }'
}

# debian_closure ARCH PACKAGE...: all that apt would install for these packages on an empty system.
debian_closure() {
	debian_apt "$1" apt-get install --simulate --no-install-recommends -oquiet=1 "${@:2}" | awk '$1 == "Inst" { print $2 }'
}

# debian_unpack ARCH DIRECTORY PACKAGE...
debian_unpack() {
	local arch=$1 directory=$2 downloads deb

	shift 2
	mkdir -p "$directory"
	downloads=$(mktemp -d "$cache/download.XXXXXX")
	(cd "$downloads" && debian_apt "$arch" apt-get download "$@")
	for deb in "$downloads"/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$directory"
	done
	rm -r "$downloads"
}

# debian_unpack_headers ARCH ROOT PACKAGE: a kernel's headers, ready to build against in ROOT/usr/src/PACKAGE.
debian_unpack_headers() {
	local arch=$1 root=$2 needs link

	needs=$(debian_depends "$arch" "$3")
	mkdir -p "$root/usr/lib"
	ln -s usr/lib "$root/lib"
	debian_unpack "$arch" "$root" "$3" "$(grep '^linux-headers-.*common' <<<"$needs")"
	# kbuild's programs run here, whichever machine the kernel is for.
	debian_unpack "$(dpkg --print-architecture)" "$root" "$(grep '^linux-kbuild' <<<"$needs")"

	# The headers name /usr/src and /usr/lib absolutely.
	find "$root/usr/src" -maxdepth 2 -type l -lname '/*' | while read -r link; do
		ln -sfn "$root$(readlink "$link")" "$link"
	done
	sed -i "s| /usr/src/| $root/usr/src/|" "$root"/usr/src/linux-headers-*/Makefile
}
