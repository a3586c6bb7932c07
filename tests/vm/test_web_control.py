# SPDX-License-Identifier: GPL-2.0
"""The control view in Chromium, on the host, with a server and daemons that sample through the module in a guest."""

import json
import re

import pytest

from stories import run_stories

TARGET = 18000
TOKEN = "control-0123456789abcdef"
SERVICES = {"busy": {"executable": "shares",
                     "profiles": {"cpu": {"samples-per-hour": TARGET, "frequency": 99, "duration": "200ms"}}}}
STATUS = "kstrobe status --socket /tmp/control/a/control.sock --format prometheus"
MEASURED = r'kstrobe_profile_measured_samples_per_hour\{profile="busy/cpu"\} '
# Each server has tuned the target once when its rounds are made a day long, so the rate stands still.
SCRIPTS = {
    "web": """
        kstrobed --config a.yaml 2>a.log & servers=$!
        wait_for is_measured; sed -i s/3s/24h/ a.yaml; kill -HUP $servers
        kstrobe web --socket /tmp/control/a/control.sock --listen 127.0.0.1:7470 >url & servers="$servers $!"
        wait_for test -s url""",
    "collector": """
        kstrobe-collector --config collector.yaml 2>collector.log & collector=$!
        for host in a brief; do kstrobed --config $host.yaml 2>$host.log & servers="$servers $!"; done
        wait_for is_measured; kill $collector; wait $collector; sed -i s/3s/24h/ collector.yaml
        kstrobe-collector --config collector.yaml 2>again.log & servers="$servers $!"
        wait_for grep -q listening again.log; sleep 6""",
}
SOURCES = {"web": "--socket /tmp/control/a/control.sock",
           "collector": "--server http://127.0.0.1:7470 --token-file read"}


def config_of(host, longest, **more):
    return {"host": host, "capture": {"source": "module"}, "spool": {"folder": f"/tmp/control/{host}/spool"},
            "control": {"folder": f"/tmp/control/{host}"}, "budget": {"cpu": "100%", "runs": 2, "duration": longest},
            "profiles": {"offcpu": {"enabled": False}, "faults": {"enabled": False}}, **more}


def configs_of(server):
    if server == "web":
        return {"a": config_of("a", "10m", services=SERVICES, tuning={"interval": "3s"})}
    link = {"url": "http://127.0.0.1:7470", "token-file": "send"}
    return {"a": config_of("a", "10m", collector=link), "brief": config_of("brief", "5s", collector=link),
            "fleet": {"services": SERVICES},
            "collector": {"store": {"place": "/tmp/control/store"},
                          "token-files": {right: right for right in ("send", "read", "control")},
                          "fleet": {"config": "fleet.yaml", "poll-interval": "1s", "timeout": "5m",
                                    "tuning-interval": "3s"}}}


@pytest.mark.guests("6.12-ports")
@pytest.mark.parametrize("server", SCRIPTS)
def test_runs_are_started_followed_and_opened_in_chromium(guest, server, tmp_path):
    for name, config in configs_of(server).items():
        (guest.folder / f"{name}.yaml").write_text(json.dumps(config))
    for right in "send", "read", "control":
        (guest.folder / right).write_text(TOKEN.replace("control", right))
    status = guest.run(f"""
        trap 'tail *.log >&2' EXIT
        wait_for() {{ until "$@"; do kill -0 $servers; sleep 2; done; }}
        is_measured() {{ {STATUS} 2>/dev/null | grep -qE '{MEASURED}[1-9]'; }}
        rm -rf /tmp/control; nice -n 5 shares 3600 &
        {SCRIPTS[server]}
        {STATUS}""").stdout

    run_stories("control", url=guest.forward(7470), token=TOKEN if server == "collector" else None, target=TARGET,
                measured=float(re.search(MEASURED + r"(\S+)", status)[1]), seen=tmp_path / "seen")

    seen = json.loads((tmp_path / "seen").read_text())
    told = json.loads(guest.run(f"kstrobe query {SOURCES[server]} --since 1h --run {seen['id']} -f json").stdout)
    totals = {name: total for _, total, name, *_ in seen["functions"]}
    rows = {row["function"]: row for row in told["rows"]}
    assert (told["source"], f"{told['samples']:,} samples") == ("module", seen["samples"])
    for name in "sixty", "thirty", "ten":
        assert totals[name] == f"{100 * rows[name]['total'] / told['weight']:.2f}%"
