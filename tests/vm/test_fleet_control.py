# SPDX-License-Identifier: GPL-2.0
"""Three daemons that sample through the module, as three hosts of one collector."""

import json

import pytest
from pytest import approx

from recording import Recording

PER_SECOND = 400
MEASURED_S = 12
FILES = {
    "collector.yaml": "store: {place: /tmp/fleet-store}\n"
                      "fleet: {config: fleet.yaml, poll-interval: 1s, timeout: 5m, tuning-interval: 3s}",
    "fleet.yaml": f"""
profiles: {{cpu: {{enabled: no}}, offcpu: {{enabled: no}}, faults: {{enabled: no}}}}
services:
  busy:
    executable: shares
    profiles:
      cpu: {{samples-per-hour: {PER_SECOND * 3600}, frequency: 99, duration: 200ms, window: 1s, budget: 30%}}""",
    **{f"{host}.yaml": f"""
host: {host}
capture: {{source: module}}
spool: {{folder: /tmp/fleet-{host}/spool}}
control: {{folder: /tmp/fleet-{host}/run}}
budget: {{cpu: {budget}}}
collector: {{url: "http://127.0.0.1:7470"}}""" for host, budget in {"a": "100%", "b": "100%", "frugal": "10%"}.items()},
}
SCRIPT = f"""
trap 'tail *.log >&2' EXIT
wait_for() {{ until "$@"; do kill -0 $servers; sleep 1; done; }}
# Without starting a program, which under emulation would hold up the daemons.
rate_is_within() {{
    local answer
    exec 3<>/dev/tcp/127.0.0.1/7470
    printf 'GET /v1/fleet/targets HTTP/1.0\\r\\n\\r\\n' >&3; read -r -d '' answer <&3 || exec 3<&-
    echo $EPOCHSECONDS "${{answer##*$'\\n'}}" >>targets.log
    [[ $answer =~ measured_per_hour.:([0-9]+) ]] && ((BASH_REMATCH[1] >= $1 && BASH_REMATCH[1] <= $2))
}}

# The service has a CPU to itself, or its share would fall as the rate rises.
taskset -c 1 shares 600 & service=$!
taskset -pc 0 $BASHPID
kstrobe-collector --config collector.yaml 2>collector.log & servers=$!
wait_for grep -q listening collector.log
for host in a b frugal; do kstrobed --config $host.yaml 2>$host.log & servers="$! $servers"; done

# At first a host runs one time in fifty, so runs are short. Later, their starts would take all of an emulated CPU.
wait_for rate_is_within 1 {10**12}
sed -i s/200ms/4s/ fleet.yaml; kill -HUP ${{servers##* }}
wait_for rate_is_within {PER_SECOND * 3060} {PER_SECOND * 4140}
began=$EPOCHSECONDS; sleep {MEASURED_S + 4}
kstrobe query --server http://127.0.0.1:7470 --since @$began --until @$((began + {MEASURED_S})) \\
    --by host -f json >tuned.json
kstrobe status --socket /tmp/fleet-frugal/run/control.sock >frugal.status
kstrobe run --config a.yaml --service busy --hosts 20 -d 2s --budget 30% -o kstrobe.out
for server in $servers; do kill $server; wait $server; done
kill $service; rm -r /tmp/fleet-*
"""


@pytest.mark.guests("6.12")
def test_hosts_share_a_target_and_a_run_within_their_own_budgets(guest, kstrobe):
    for name, text in FILES.items():
        (guest.folder / name).write_text(text)
    result = guest.run(SCRIPT)

    # Two hosts can run the profile, so each takes half of the target.
    tuned = json.loads((guest.folder / "tuned.json").read_text())["rows"]
    assert {row["host"]: row["samples"] / MEASURED_S for row in tuned} == approx(
        {"a": PER_SECOND / 2, "b": PER_SECOND / 2}, rel=0.35)
    assert "budget.cpu" in (guest.folder / "frugal.status").read_text()

    recording = Recording(guest.folder / "kstrobe.out")
    report = kstrobe("report", guest.folder / "kstrobe.out", "--by", "host,service", "-f", "json")
    rows = json.loads(report.stdout)
    assert sorted((row["host"], row["service"]) for row in rows["rows"]) == [("a", "busy"), ("b", "busy")]
    assert rows["source"] == "module"
    assert recording.weight_under("sixty") > recording.weight_under("thirty") > 0
    assert "frugal: refused" in result.stderr and "2 done, 1 refused" in result.stderr and "%" in result.stdout
