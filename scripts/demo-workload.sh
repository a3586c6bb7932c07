#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# demo-workload.sh SECONDS: keeps xz, python3, sqlite3 and a shell pipeline busy side by side for that long.
set -euo pipefail

compress() {
	xz -6 <"$(realpath /usr/bin/python3)" >/dev/null
}

interpret() {
	/usr/bin/python3 -I -S - <<-'END'
		import json, re
		rows = [{"id": n, "name": f"user{n * 7919 % 10007}", "tags": list(range(n % 9))} for n in range(5000)]
		for _ in range(200):
		    text = json.dumps(sorted(rows, key=lambda row: row["name"]))
		    assert len(re.findall(r"user\d+", text)) == len(json.loads(text))
	END
}

query() {
	sqlite3 :memory: >/dev/null <<-'END'
		CREATE TABLE orders AS
		    SELECT value AS id, value * 7919 % 1009 AS customer, printf('item %d', value * 31 % 5003) AS item
		    FROM generate_series(1, 100000);
		CREATE INDEX by_item ON orders (item);
		SELECT a.customer, count(*) FROM orders a JOIN orders b USING (item) GROUP BY 1 ORDER BY 2 DESC LIMIT 10;
	END
}

pipe() {
	seq 200000 | sort -r | gzip | sha256sum >/dev/null
}

repeat() {
	while "$1"; do :; done
	exit 1
}

seconds=${1:?usage: demo-workload.sh SECONDS}
export -f compress interpret query pipe repeat

# timeout ends a loop with all its children, and then gives status 124. Any other status is a program's failure.
loops=() failed=0
for task in compress interpret query pipe; do
	timeout "$seconds" bash -o pipefail -c "repeat $task" &
	loops+=($!)
done
for loop in "${loops[@]}"; do
	status=0
	wait "$loop" || status=$?
	((status == 124)) || failed=1
done
((!failed))
