#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The DKMS half of `make install` and `make uninstall`. It never loads or unloads the module.
# dkms.sh install KSTROBE [RELEASE]   builds /usr/src/kstrobe-VERSION for RELEASE (by default the running kernel) and
#                                     for each kernel that had the module before, then drops all other versions
# dkms.sh remove                      takes this version out of DKMS
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

version=$(<"$top/VERSION")
running=$(uname -r)
# The variables of the make that called us, such as O, mean something else to kbuild.
unset MAKEFLAGS MFLAGS MAKELEVEL

# Each line of `dkms status` is "kstrobe/VERSION: added" or "kstrobe/VERSION, RELEASE, ARCH: STATE".
registered_versions() {
	dkms status kstrobe | awk -F '[/,:] ?' '{ print $2 }' | sort -u
}

served_kernels() {
	dkms status kstrobe | awk -F '[/,:] ?' '/: installed/ { print $3 }'
}

has_headers() {
	[[ -e /lib/modules/$1/build/include ]]
}

# explain_failure KSTROBE RELEASE
explain_failure() {
	local log=/var/lib/dkms/kstrobe/$version/build/make.log

	if [[ $2 == "$running" ]]; then
		"$1" doctor >&2 || true
	elif [[ -f $log ]]; then
		head -n 20 "$log" >&2
	fi
	die "DKMS could not build the module for $2"
}

say_what_is_next() {
	say "kstrobe $version is installed, with its module for Linux $1."
	if [[ $1 != "$running" ]]; then
		say "The running kernel is $running. After you boot $1, run 'modprobe kstrobe'."
	elif [[ -d /sys/module/kstrobe ]]; then
		say "The old module is still loaded. To replace it, run 'modprobe -r kstrobe && modprobe kstrobe'."
	else
		say "To load the module, run 'modprobe kstrobe'."
	fi
	say "'kstrobe doctor' then checks everything, Secure Boot included."
}

install_module() {
	local kstrobe=$1 target=${2:-$running} release other

	if ! command -v dkms >/dev/null; then
		say "The programs are installed, but the module is not built, since DKMS is missing."
		say "Run 'apt install dkms linux-headers-$target && dkms install kstrobe/$version -k $target'."
		return
	fi

	printf '%s\n' 6.1 "$target" | sort --version-sort --check=quiet ||
		die "Linux $target is too old for the module; name 6.1 or later with KVER=, or use --source perf"
	has_headers "$target" ||
		die "the headers of Linux $target are missing; run 'apt install linux-headers-$target' and try again"

	for release in $( (echo "$target" && served_kernels) | awk '!seen[$0]++'); do
		has_headers "$release" || continue
		# Without --force, DKMS would keep an earlier build of the same version.
		dkms build --force "kstrobe/$version" -k "$release" || explain_failure "$kstrobe" "$release"
		dkms install --force "kstrobe/$version" -k "$release"
	done

	for other in $(registered_versions); do
		[[ $other == "$version" ]] || dkms remove "kstrobe/$other" --all
	done
	say_what_is_next "$target"
}

remove_module() {
	if [[ -d /var/lib/dkms/kstrobe/$version ]]; then
		dkms remove "kstrobe/$version" --all
	fi
	if [[ -d /sys/module/kstrobe ]]; then
		say "The module is still loaded. To unload it, run 'rmmod kstrobe'."
	fi
}

case ${1:-} in
install) install_module "${@:2}" ;;
remove) remove_module ;;
*) die "usage: dkms.sh install KSTROBE [RELEASE] | remove" ;;
esac
