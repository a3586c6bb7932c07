# SPDX-License-Identifier: GPL-2.0
"""The module's samples reach a collector, an OTLP receiver and Pyroscope, all on the guest's loopback."""

import json

from exports import otlp_samples, pprof_samples, read_otlp, read_pprof
from recording import AWAIT_SAMPLING, Recording


def test_collector_and_daemon_killed_mid_stream(guest):
    guest.run(f"""{AWAIT_SAMPLING}
        figure() {{ kstrobe status --format prometheus | sed -n "s/^kstrobe_push_$1{{sink=.collector.}} //p"; }}
        reach() {{ until (($(figure $1) >= $2)); do sleep 0.2; done; }}
        collect() {{
            kstrobe-collector --config c.yaml 2>c.log & collector=$!
            until grep -qs listening c.log; do kill -0 $!; sleep 0.1; done
        }}
        sample() {{
            rm -f log; kstrobed --config d.yaml --source module -e timer:u -F 99 --window 500ms -p $work 2>log &
            daemon=$!; await_sampling log
        }}

        mkdir posts
        /usr/bin/python3 $KSTROBE_TOP/tests/user/receivers.py posts >url &
        echo 'store: {{place: /tmp/store}}' >c.yaml; collect
        until [ -s url ]; do sleep 0.1; done
        echo "{{spool: {{folder: /tmp/spool}}, collector: {{url: 'http://127.0.0.1:7470'}},
               otlp: {{url: '$(<url)'}}, pyroscope: {{url: '$(<url)'}}}}" >d.yaml
        shares 600 & work=$!

        sample; reach sent_batches_total 2
        kill -KILL $collector; wait $collector || true
        reach backlog_batches 3
        rm c.log; collect; reach sent_batches_total $(($(figure sent_batches_total) + 4))
        kill -KILL $daemon; wait $daemon || true
        sample; reach sent_batches_total 2

        kill $daemon $work; wait $daemon
        echo -e '---\\nprofiles: {{cpu: {{enabled: no}}, offcpu: {{enabled: no}}, faults: {{enabled: no}}}}' >>d.yaml
        rm log; kstrobed --config d.yaml 2>log & daemon=$!
        until kstrobe status | grep -c ' 0 waiting (0' | grep -q 3; do sleep 0.2; done
        kill $daemon; wait $daemon
        kstrobe query --server http://127.0.0.1:7470 --since 1h -f json --by function >stored.json
        cp -r /tmp/spool spool""")

    spool = Recording(*guest.folder.glob("spool/*.kstrobe"))
    spooled, stored = spool.summary("function"), json.loads((guest.folder / "stored.json").read_text())
    assert spool.weight_under("sixty") > 0
    assert (stored["samples"], stored["rows"]) == (spooled["samples"], spooled["rows"])

    # These two get again, byte for byte, what the daemon was sending when it was killed.
    for name, read, list_samples in ("profiles", read_otlp, otlp_samples), ("ingest", read_pprof, pprof_samples):
        bodies = {path.read_bytes() for path in guest.folder.glob(f"posts/{name}-*")}
        samples = [sample for body in bodies for sample in list_samples(read(body))]
        assert {sample.type for sample in samples} == {"cpu/nanoseconds"}
        assert sum(sample.weight for sample in samples) == spooled["weight"]
        assert sum(sample.weight for sample in samples if "sixty" in sample.stack.split(";")) == spool.weight_under(
            "sixty")
