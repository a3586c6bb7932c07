# SPDX-License-Identifier: GPL-2.0
"""From the module, through a daemon that reads no symbols, to a collector that has only debug files."""

import json

import pytest
from pytest import approx

from batches import read_file
from binaries import split_off
from compiling import compile_for

DAEMON = """
capture: {source: module}
budget: {cpu: 100%}
collector: {url: "$url", remote-symbols: true}
profiles: {cpu: {window: 1s, budget: 20%}, offcpu: {enabled: no}, faults: {enabled: no}}
schemas: [host.schema]
services:
  web: {executable: web, profiles: {cpu: {frequency: 199}}}
  db: {executable: db, profiles: {cpu: {frequency: 49}}}
"""

SCRIPT = f"""
export KSTROBE_SYMBOL_CACHE=$PWD/indexes
trap 'cat collector.log daemon.log >&2' EXIT
wait_for() {{ until "$@"; do kill -0 $collector $daemon; sleep 0.1; done; }}
query() {{ kstrobe query --server $url "$@"; }}
has() {{ query -f folded --where "$1" 2>/dev/null | grep -q .; }}
samples_thrice() {{ [ $(grep -c sampling daemon.log) -ge 3 ]; }}

echo 'tag part = packing at function == squeeze' >collector.schema
echo 'tag named_on = host at function == squeeze' >host.schema
echo '{{store: {{place: /tmp/symbols-store}}, schemas: [collector.schema]}}' >collector.yaml
kstrobe-collector --config collector.yaml --listen 127.0.0.1:0 2>collector.log & collector=$!
wait_for grep -q 'listening on' collector.log
url=$(grep -o 'http://.*' collector.log)
cat >kstrobed.yaml <<END{DAEMON}END
kstrobed --config kstrobed.yaml --dir /tmp/symbols-spool 2>daemon.log & daemon=$!
wait_for samples_thrice

./web 1 2 >web.ns & web=$!
./db 0.5 4 >db.ns
wait $web
query -f folded >before
kstrobe symbols upload --server $url debug

ln -s web fresh
./fresh 0 300 & fresh=$!
wait_for has 'thread == fresh and function == squeeze'
echo $EPOCHREALTIME >seen
wait_for has 'named_on == host'
kill $fresh $daemon; wait $daemon

query -f json --by service --where 'part == packing and thread != fresh' >services
query -f folded --where 'thread == db' >after
kill $collector; wait $collector
cat /tmp/symbols-spool/*.kstrobe >spooled; rm -r /tmp/symbols-store /tmp/symbols-spool
"""


@pytest.mark.guests("6.12")
def test_library_of_two_services_is_named_and_totalled_by_the_collector(guest):
    folder = guest.folder
    compile_for(guest, "libshared.so", "-g -shared -fPIC shared_library.c")
    for name, flags in ("web", ""), ("db", "-no-pie"):
        compile_for(guest, name, f"-g {flags} library_user.c -L{folder} -lshared -Wl,-rpath,$ORIGIN")
    for name in "libshared.so", "web", "db":
        split_off(folder / name, folder / "debug" / name)

    assert "3 indexed" in guest.run(SCRIPT).stdout

    before, after, services, seen = ((folder / name).read_text() for name in ("before", "after", "services", "seen"))
    assert "libshared.so+0x" in before and "squeeze" not in before
    assert ";main;library_work;squeeze " in after and ";main;own_work " in after and "libshared.so+" not in after
    assert not list(folder.glob("indexes/*"))

    truth = {name: int((folder / f"{name}.ns").read_text()) for name in ("web", "db")}
    totals = json.loads(services)
    assert {row["service"]: row["self"] for row in totals["rows"]} == approx(truth, rel=0.15)
    assert totals["weight"] == approx(sum(truth.values()), rel=0.1)
    # While the host holds the emulator up, ticks merge into samples that weigh more.
    assert 0.6 < totals["samples"] / ((truth["web"] * 199 + truth["db"] * 49) / 1e9) < 1.15

    first_end_ns = min(batch.start_unix_ns + batch.duration_ns for batch in read_file(folder / "spooled")
                       if "fresh" in batch.strings)
    delay_s = float(seen) - first_end_ns / 1e9
    print(f"weight {totals['weight']} of {sum(truth.values())} ns; queried {delay_s:.2f} s after the batch's end")
    assert 0 < delay_s < 5
