# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Sourced by the build and guest scripts: where things are, and how to speak to the user.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${KSTROBE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kstrobe}
export top cache
PATH=$PATH:/usr/sbin:/sbin

say() {
	printf '%s\n' "$*" >&2
}

die() {
	say "${0##*/}: $*"
	exit 1
}

# Holds the named lock in the cache until the calling script or subshell ends.
lock_cache() {
	mkdir -p "$cache"
	exec {lock}>"$cache/$1.lock"
	flock "$lock"
}
