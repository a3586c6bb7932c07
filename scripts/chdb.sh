#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# chdb.sh: makes sure that npm's chdb, a current ClickHouse as a library, is in the cache, and prints its folder.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

release=3.4.0
folder=$cache/chdb-$release

lock_cache "chdb-$release"
if [[ ! -f $folder/.installed ]]; then
	say "Installing npm's chdb $release into $folder"
	mkdir -p "$folder"
	npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --loglevel=error "chdb@$release" >&2
	touch "$folder/.installed"
fi
echo "$folder/node_modules/chdb"
