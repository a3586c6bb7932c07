# SPDX-License-Identifier: GPL-2.0
"""Three daemons that sample through the module, as three hosts of one collector."""

import json

import pytest
from pytest import approx

from recording import Recording

PER_SECOND = 400
FILES = {
    "collector.yaml": "store: {place: /tmp/fleet-store}\n"
                      "fleet: {config: fleet.yaml, poll-interval: 300ms, timeout: 5m, tuning-interval: 3s}",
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
wait_for() {{ until "$@"; do kill -0 $servers; sleep 0.5; done; }}
status() {{ kstrobe status --socket /tmp/fleet-$1/run/control.sock "${{@:2}}" 2>/dev/null; }}
metric() {{ status $1 -f prometheus |
    awk '$1 == "kstrobe_profile_'$2'{{profile=\\"busy/cpu\\"}}" {{ print int($2) }}'; }}
is_tuned() {{ local rate=$(metric a measured_samples_per_hour)
    ((rate > {PER_SECOND * 3060} && rate < {PER_SECOND * 4140})); }}
count() {{ echo $EPOCHREALTIME $(metric a samples_total) $(metric b samples_total); }}

shares 600 &
kstrobe-collector --config collector.yaml 2>collector.log & servers=$!
wait_for grep -q listening collector.log
for host in a b frugal; do kstrobed --config $host.yaml 2>$host.log & servers="$! $servers"; done

wait_for is_tuned
count >counts; sleep 6; count >>counts
status frugal >frugal.status
kstrobe run --config a.yaml --service busy --hosts 20 -d 2s --budget 30% -o kstrobe.out
for server in $servers; do kill $server; wait $server; done
rm -r /tmp/fleet-*
"""


@pytest.mark.guests("6.12-alone")
def test_hosts_share_a_target_and_a_run_within_their_own_budgets(guest, kstrobe):
    for name, text in FILES.items():
        (guest.folder / name).write_text(text)
    result = guest.run(SCRIPT)

    # Two hosts can run the profile, so each takes half of the target.
    before, after = (map(float, line.split()) for line in (guest.folder / "counts").read_text().splitlines())
    seconds, *samples = (late - early for early, late in zip(before, after))
    assert [count / seconds for count in samples] == approx([PER_SECOND / 2] * 2, rel=0.35)
    assert "budget.cpu" in (guest.folder / "frugal.status").read_text()

    recording = Recording(guest.folder / "kstrobe.out")
    report = kstrobe("report", guest.folder / "kstrobe.out", "--by", "host,service,source", "-f", "json")
    rows = json.loads(report.stdout)
    assert sorted((row["host"], row["service"], row["source"]) for row in rows["rows"]) == [
        ("a", "busy", "module"), ("b", "busy", "module")]
    assert recording.weight_under("sixty") > recording.weight_under("thirty") > 0
    assert "frugal: refused" in result.stderr and "2 done, 1 refused" in result.stderr and "%" in result.stdout
