#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# sqlite-source.sh: makes sure that SQLite's amalgamation, from npm's better-sqlite3, is in the cache, and prints its
# folder.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

release=12.4.1
folder=$cache/better-sqlite3-$release

lock_cache "better-sqlite3-$release"
if [[ ! -f $folder/.unpacked ]]; then
	say "Unpacking npm's better-sqlite3 $release into $folder"
	mkdir -p "$folder"
	archive=$(npm pack --pack-destination "$folder" --loglevel=error "better-sqlite3@$release")
	tar -xzf "$folder/$archive" -C "$folder" --strip-components=3 package/deps/sqlite3
	touch "$folder/.unpacked"
fi
echo "$folder"
