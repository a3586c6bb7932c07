#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# deps.sh PURPOSE...         installs the Debian packages that are missing for these purposes, as root or through sudo
# deps.sh --list PURPOSE...  prints their names
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

# An entry is PACKAGE, or PACKAGE:PROGRAM where that program will do from any origin, or @PURPOSE.
declare -A needs=(
	# What the programs link. The arm64 root is unpacked from these two lists as well.
	[libraries]="libc6-dev libglib2.0-dev libprotobuf-c-dev libzstd-dev zlib1g-dev libxxhash-dev libjansson-dev
		libelf-dev libdw-dev libdebuginfod-dev libiberty-dev liblzma-dev libcapstone-dev libkmod-dev
		libnl-genl-3-dev libyaml-dev libmicrohttpd-dev libsqlite3-dev libcurl4-gnutls-dev"
	[test-libraries]="libcmocka-dev"

	[web]="nodejs:node npm:npm"
	[build]="@libraries @web bison:bison esbuild:esbuild flex:flex gcc make pkgconf:pkg-config protobuf-c-compiler:protoc-c
		lowdown:lowdown python3"
	[deb]="@build build-essential debhelper dh-dkms"
	[module]="gcc make libelf1 kmod xz-utils"
	[guest]="@module qemu-system-x86:qemu-system-x86_64 cpio python3"
	[cross]="gcc-aarch64-linux-gnu"
	[debug-kernel]="bc bison flex libelf-dev"
	[toolchains]="g++ clang:clang lld:ld.lld mold:mold dwz:dwz rustc:rustc golang-go lib32gcc-12-dev libc6-dev-i386"
	[fdo]="clang-19 llvm-19 bolt-19"
	[workload]="python3 sqlite3 xz-utils"
	[runtimes]="nodejs:node openjdk-17-jdk-headless:javac erlang-base:erlc"
	[servers]="nginx wrk postgresql-15"
	[scripts]="bpftrace xfsprogs libssl-dev dmsetup e2fsprogs"
	[browser]="@web chromium:chromium fonts-dejavu-core"
	[harness]="python3-pytest python3-protobuf protobuf-compiler:protoc zstd"

	[demo]="@build @guest @workload"
	[bench]="@demo @harness @test-libraries @scripts @servers @browser @fdo g++ golang-go linux-perf
		llvm:llvm-symbolizer python3.11-dbg libc6-dbg time valgrind procps clickhouse-server libclang-rt-19-dev"
	[fuzz]="@build @harness @cross @toolchains libclang-rt-dev llvm:llvm-symbolizer"
	[test]="@demo @deb @fuzz @test-libraries @debug-kernel @scripts @browser @fdo @runtimes spin:spin
		qemu-system-arm:qemu-system-aarch64 ovmf dkms openssl systemd man-db curl:curl procps libpython3.11 libjemalloc2
		stress-ng clickhouse-server"
	[trial]="@deb @guest @harness mmdebstrap e2fsprogs lintian"
	[lint]="@build @module @test-libraries @cross clang-format clang-tidy sparse shellcheck flake8 mypy
		python3-pytest git"
)

entries_for() {
	local purpose entry

	for purpose; do
		[[ -v needs[$purpose] ]] || die "no purpose is named '$purpose'; there are: ${!needs[*]}"
		for entry in ${needs[$purpose]}; do
			if [[ $entry == @* ]]; then
				entries_for "${entry#@}"
			else
				echo "$entry"
			fi
		done
	done
}

is_present() {
	if [[ $1 == *:* ]]; then
		command -v "${1#*:}" >/dev/null
	else
		[[ $(dpkg-query -W -f '${db:Status-Status} ' "$1" 2>/dev/null) =~ (^| )installed ]]
	fi
}

# Maintainer scripts ask policy-rc.d before they start a service. It refuses until this script ends.
# For as long, PostgreSQL is told to make no cluster.
forbid_services() {
	policy=/usr/sbin/policy-rc.d
	no_cluster=/etc/postgresql-common/createcluster.d/kstrobe.conf
	if [[ -e $policy ]]; then
		mv -n "$policy" "$policy.before-kstrobe"
		trap 'rm -f "$no_cluster"; mv "$policy.before-kstrobe" "$policy"' EXIT
	else
		trap 'rm -f "$no_cluster" "$policy"' EXIT
	fi
	if [[ " $* " == *" postgresql-"* ]]; then
		install -D -m 644 <(echo 'create_main_cluster = false') "$no_cluster"
	fi
	printf '#!/bin/sh\nexit 101\n' >"$policy"
	chmod 755 "$policy"
}

install_packages() {
	local log

	log=$(mktemp --suffix=-apt.log)
	say "That can take minutes. apt-get's output goes to $log"
	exec {lock}</usr/sbin
	flock "$lock"
	forbid_services "$@"
	export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
	# One unreachable repository must not stop an installation from the others.
	apt-get update >"$log" 2>&1 || true
	if ! apt-get install --yes --no-install-recommends --no-remove -oDPkg::Lock::Timeout=600 "$@" >>"$log" 2>&1; then
		tail -n 20 "$log" >&2
		die "apt-get could not install the packages; its whole output is in $log"
	fi
	rm "$log"
}

case ${1:?usage: deps.sh [--list] PURPOSE...} in
--list)
	entries_for "${@:2}" | cut -d: -f1 | sort -u
	exit
	;;
--install)
	install_packages "${@:2}"
	exit
	;;
esac

entries=$(entries_for "$@" | sort -u)
command -v dpkg-query >/dev/null || die "this is not a Debian system; 'scripts/deps.sh --list $*' names what is needed"
missing=()
for entry in $entries; do
	is_present "$entry" || missing+=("${entry%:*}")
done
((${#missing[@]})) || exit 0

say "Installing with apt-get, for $*: ${missing[*]}"
if ((EUID == 0)); then
	install_packages "${missing[@]}"
else
	command -v sudo >/dev/null || die "that needs root, and there is no sudo; run 'scripts/deps.sh $*' as root"
	sudo "$top/scripts/deps.sh" --install "${missing[@]}"
fi
