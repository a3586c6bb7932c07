# SPDX-License-Identifier: GPL-2.0
"""`kstrobed --check`. It samples nothing, so it runs on the host."""

import re
import subprocess

import pytest

from checkout import BUILD, TOP, make

GOOD = """\
services:
  web:
    unit: nginx.service
    profiles:
      offcpu:
        samples-per-hour: 30000
triggers:
  hot: {service: web, cpu-above: 300%}
"""
SETTINGS = """\
cpu: without a pause; --budget=2 --profiler=cpu --event=timer
offcpu: 5s in every 15m; --profiler=offcpu --ring-size=1M --budget=1%
faults: 5s in every 15m; --profiler=faults --count=1000 --ring-size=1M --budget=1%
web/offcpu: 30000 samples an hour; --profiler=offcpu --ring-size=1M --budget=1%
hot: for 30s when it fires; --budget=2
"""


@pytest.fixture
def check(tmp_path):
    make(BUILD / "bin/kstrobed")

    def run(text, *flags):
        (tmp_path / "a.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return subprocess.run([BUILD / "bin/kstrobed", "--check", "--config", "a.yaml", *flags], cwd=tmp_path,
                              capture_output=True, text=True, timeout=60)
    return run


@pytest.mark.parametrize("text", [
    GOOD, GOOD.replace("\n", "\r\n"), "\ufeff" + GOOD, GOOD.replace("\n", "  \n\n"), GOOD.replace(": ", ":\t"),
    GOOD.replace("\n", "\t\n"), GOOD.rstrip(), GOOD.replace("samples-per-hour: 30000", "Samples_Per_Hour: 30k"),
    "---\n" + GOOD.replace("triggers:", "---\nspool:\ntriggers:"), GOOD.replace(" ", "\u00a0"),
    GOOD + "profiles: {cpu: null}\notlp: ~\n",
])
def test_file_as_people_save_it(check, text):
    result = check(text)

    assert (result.returncode, result.stdout) == (0, SETTINGS), result.stderr


def test_example_is_good_with_and_without_its_comment_signs(check):
    example = (TOP / "examples/kstrobed.yaml").read_text()

    assert check(example).stdout.splitlines() == SETTINGS.splitlines()[:3]
    assert "web-is-hot: for" in check(re.sub(r"(?m)^#(?=\w|  )", "", example)).stdout


def test_later_layers_count_and_others_files_do_not(check, tmp_path):
    (tmp_path / "conf.d").mkdir()
    (tmp_path / "conf.d/20-b.yml").write_text(
        "services: {web: {profiles: {offcpu: {every: 1m}, faults: {frequency: 5}}}}")
    (tmp_path / "conf.d/10-a.yaml").write_text("profiles: {faults: {period: 7, enabled: no}, cpu: {timeline: on}}")
    (tmp_path / "conf.d/10-a.yaml.dpkg-old").write_text("{")

    assert check(GOOD).stdout.splitlines()[:5] == [
        "cpu: without a pause; --budget=2 --profiler=cpu --event=timer --timeline",
        "offcpu: 5s in every 15m; --profiler=offcpu --ring-size=1M --budget=1%",
        "faults: not enabled",
        "web/offcpu: 5s in every 1m; --profiler=offcpu --ring-size=1M --budget=1%",
        "web/faults: 5s in every 15m; --profiler=faults --freq=5 --ring-size=1M --budget=1%",
    ]
    assert check("", "-F99", "--config", "a.yaml").returncode == 2
    assert check(GOOD, "-F99").stdout.splitlines()[0] == "flags: without a pause; -F 99"


def numbered(line, count):
    return "".join(line.format(number) + "\n" for number in range(count))


@pytest.mark.parametrize("text, message", [
    ("spool:\n  sise: 1G", "a.yaml:2: spool.sise is not a setting; here there are folder, size,"),
    ("spool:\n  size: big", "a.yaml:2: spool.size takes a size from"),
    ("spool:\n  size:", "a.yaml:2: spool.size takes one value"),
    ("host: null", "a.yaml:1: host takes one value"),
    ("spool:\n\tsize: 1G", "a.yaml:2: YAML forbids tabs in indentation"),
    ("spool:\n  size:1G", "a.yaml:1: spool takes indented lines"),
    ("spool: {}\n\nspool: {}", "a.yaml:3: spool is given twice"),
    ("spool: [", "a.yaml:2: this is not valid YAML"),
    ("words", "a.yaml:1: the file must have lines of `key: value`"),
    ("a: " + "[" * 100, "nested deeper than the limit of 16"),
    ("#" * (2 << 20), "a.yaml is larger than the limit of 1 MiB"),
    ("k" * 129 + ": 1", "a.yaml:1: a key must be a word of up to 128 bytes"),
    ("schemas: [" + "a," * 65536 + "]", "a.yaml:1: schemas is past the limit of 65536 values"),
    (numbered("{}: 1", 4097), "a.yaml:1: the file has more keys than the limit of 4096"),
    (numbered("--- {{spool: {{{}: 1}}}}", 4097), "a.yaml:4097: spool has more keys than the limit of 4096"),
    ("services:\n" + numbered("  {}: {{unit: u}}", 1025), "services.1024 is past the limit of 1024 services"),
    ("profiles:\n" + numbered("  {}:", 2046), "profiles.2045 is past the limit of 2048 profiles"),
    ("triggers:\n" + numbered("  {}: {{io-pressure-above: 5}}", 257), "triggers.256 is past the limit of 256 triggers"),
    ("spool: {}".encode("utf-16"), "a.yaml:1: this is not UTF-8"),
    ("budget: {runs: 0}", "a.yaml:1: budget.runs takes a number from 1 to 48"),
    ("budget: {runs: 49}", "a.yaml:1: budget.runs takes a number from 1 to 48"),
    ("budget: {queue: 33}", "a.yaml:1: budget.queue takes a number from 0 to 32"),
    ("control: {group: no-such-group}", "control.group is 'no-such-group', and there is no such group"),
    ("metrics: {listen: '7471'}", "metrics.listen takes an address and a port"),
    ("schemas: [alocation]", "a.yaml:1: schemas: there is no schema"),
    ("profiles:\n  cpu:\n    event: cylces", "a.yaml:3: profiles.cpu.event: unknown event 'cylces'"),
    ("profiles:\n  cpu: {frequency: 5, period: 7}", "a.yaml:2: profiles.cpu.period and frequency both set the rate"),
    ("profiles:\n  cpu:\n    every: 5s", "a.yaml:3: profiles.cpu.every is shorter than the duration"),
    ("profiles:\n  - cpu", "a.yaml:1: profiles takes indented lines of `name:`"),
    ("profiles: {'a\"b': {}}", "needs a name of up to 64 letters"),
    ("services:\n  web:\n    profiles:", "a.yaml:2: services.web needs a unit, a cgroup,"),
    ("services:\n  web:\n    unit: *.service", "a.yaml:3: "),
    ("triggers:\n  t: {service: web, cpu-above: 5}", "a.yaml:2: triggers.t.service is 'web', which is not among"),
    ("triggers:\n  t: {cpu-above: 5}", "a.yaml:2: triggers.t.cpu-above needs a service"),
    ("triggers:\n  t: {duration: 5s}", "a.yaml:2: triggers.t needs one of cpu-above,"),
    ("triggers:\n  t: {io-pressure-above: 5, cpu-pressure-above: 5}", "is a second condition"),
    ("budget: {window: 10ms}", "a.yaml:1: budget.window must be at least 1s"),
    ("profiles:\n  cpu: {budget: 20%}", "a.yaml:2: profiles.cpu cannot run: its budget of 20% of each CPU is more than "
     "budget.cpu, 15%\n"),
    ("budget: {memory: 64M}\nprofiles: {wall: {ring-size: 128M}}", "a.yaml:2: profiles.wall cannot run: its buffers"),
    ("budget: {runs: 1}", "profiles.offcpu cannot run: it can never fit beside the profiles without a pause"),
    ("profiles:\n  wall: {budget: 14%}", "a.yaml:2: profiles.wall cannot run: it can never fit"),
    ("profiles:\n  wall: {budget: 14%, priority: 70}", "profiles.cpu cannot run: it can never fit"),
    ("services:\n  s: {unit: s, profiles: {cpu: {budget: 14}}}", "a.yaml:2: services.s.profiles.cpu cannot run"),
    ("triggers:\n  t: {io-pressure-above: 5, budget: 14}", "a.yaml:2: triggers.t cannot run: it can never fit"),
], ids=lambda value: str(value)[:40])
def test_mistake_is_named_by_file_line_and_key(check, text, message):
    result = check(text)

    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("text, line", [
    ("profiles: {wall: {budget: 50%, enabled: no}}", "wall: not enabled"),
    ("profiles: {offcpu: {every: 5s}}", "offcpu: without a pause;"),
    ("profiles: {lock: {every: 90, duration: 1.5s, budget: 13%}}", "lock: 1500ms in every 90s;"),
    ("profiles: {lock: {every: 24h, duration: 60m, budget: 15%, priority: 61}}", "lock: 1h in every 1d;"),
])
def test_profile_that_gets_its_turn_passes(check, text, line):
    assert line in check(text).stdout


def raw_events(count):
    return ",".join(f"r{number + 1:x}" for number in range(count))


@pytest.mark.parametrize("flag, last, past, message", [
    ("--event", raw_events(16), raw_events(17), "at most 16 events can be sampled at once"),
    ("--freq", 50000, 50001, "--freq takes a number from 1 to 50000,"),
    ("--count", 2**40, 2**40 + 1, f"--count takes a number from 1 to {2**40},"),
    ("--budget", 50, 50.01, "--budget takes a percentage above 0 and up to 50%"),
    ("--ring-size", 2**16, 2**16 - 1, "--ring-size takes a size from 64.0 KiB to 256.0 MiB"),
    ("--ring-size", 2**28, 2**28 + 1, "--ring-size takes a size from 64.0 KiB to 256.0 MiB"),
    ("--max-depth", 8192, 8193, "--max-depth takes a number from 1 to 8192,"),
    ("--window", "13343d", "13344d", "--window takes a duration such as 30s, 500ms or 5m, up to 36 years"),
], ids=lambda value: str(value)[:16])
def test_flag_of_sampling_has_its_limit(check, kstrobe, tmp_path, flag, last, past, message):
    taken = check("budget: {cpu: 100%, memory: 1024G, runs: 48, queue: 32}", flag, str(last))
    assert taken.returncode == 0, taken.stderr

    for refused in check("", flag, str(past)), kstrobe("record", flag, past, "true", cwd=tmp_path, check=False):
        assert refused.returncode == 2 and message in refused.stderr.replace("\u00a0", " "), refused.stderr


def test_too_many_dropped_files_are_refused(check, tmp_path):
    (tmp_path / "conf.d").mkdir()
    for number in range(1025):
        (tmp_path / f"conf.d/{number}.yaml").touch()

    assert "conf.d has more files than the limit of 1024" in check("").stderr


def test_mistake_in_a_schema_or_a_flag_is_named_too(check, tmp_path):
    (tmp_path / "mine.schema").write_text("\nremove function ==")

    assert re.search(r"a.yaml:1: schemas: .*/mine.schema:2, column", check("schemas: mine.schema").stderr)
    assert "--keep takes a size" in check("", "--keep", "1").stderr
    assert "missing.yaml" in check("", "--config", "missing.yaml").stderr


SCRIPT = "BEGIN {\n  @[comm] = count();\n}\n"


def drop_script(tmp_path, name, text):
    (tmp_path / "conf.d").mkdir(exist_ok=True)
    (tmp_path / "conf.d" / name).write_bytes(text.encode())


@pytest.mark.parametrize("name, text", [
    ("tea.bt", SCRIPT), ("Tea.BT", SCRIPT.replace("\n", "\r\n\r\n")), ("tea.bt", "\ufeff" + SCRIPT.rstrip())])
def test_dropped_script_can_be_named(check, tmp_path, name, text):
    drop_script(tmp_path, name, text)
    drop_script(tmp_path, "tea.bt~", "{")
    result = check("profiles: {lock: {script: tea, every: 1m}}")

    assert "lock: 10s in every 1m; --budget=2 --script=tea\n" in result.stdout, result.stderr


def test_maps_that_batches_will_lack_are_named(check, tmp_path):
    drop_script(tmp_path, "plain.bt", SCRIPT)
    drop_script(tmp_path, "tea.bt", """BEGIN { @most = max(1); @all = count(); @start[1] = 2; delete(@start[1]);
        @least[1] = min(1); delete(@least[1]); @calls++; }""")
    result = check("")

    assert result.returncode == 0
    assert re.findall(r"(\w+).bt: batches leave out (.*), since", result.stderr) == [
        ("tea", "tea@most, tea@least, tea@calls")]


def with_web(profiles):
    return "services: {web: {unit: a, profiles: {%s}}, db: {unit: b, profiles: {lock: {every: 5m}}}}" % profiles


@pytest.mark.parametrize("config, pairs", [
    ("", []),
    ("profiles: {close: {event: timer, frequency: 997, every: 5m}}", [("close", "cpu", "timer")]),
    ("profiles: {close: {event: timer, every: 5m}, cpu: {enabled: false}}", []),
    ("profiles: {pages: {event: page-faults, every: 5m}}", [("faults", "pages", "page-faults")]),
    ("profiles: {a: {profiler: calls, function: [c:f], every: 5m}, b: {profiler: calls, function: [c:g], every: 5m}}",
     []),
    ("triggers: {busy: {cpu-pressure-above: 10%, event: timer}}", []),
    (with_web("cpu: {frequency: 99}, lock: {every: 5m}"), []),
    (with_web("waits: {profiler: offcpu, every: 5m}"), [("offcpu", "web/waits", "offcpu")]),
    (with_web("waits: {profiler: offcpu, every: 5m}, offcpu: {enabled: false}"), []),
    (with_web("waits: {profiler: offcpu, every: 5m}, offcpu: {every: 5m}"), [("web/offcpu", "web/waits", "offcpu")]),
])
def test_profiles_that_count_the_same_time_are_named(check, config, pairs):
    result = check(config)
    named = re.findall(r"(\S+) and (\S+) both sample (\S+), so their sum counts it twice", result.stderr)

    assert result.returncode == 0, result.stderr
    assert [(*sorted(names), event) for *names, event in named] == pairs


@pytest.mark.parametrize("script, config, message", [
    (SCRIPT.replace("count()", "count("), "", "tea.bt:2:19: "),
    (SCRIPT.replace("count()", '1 + "a"'), "", "tea.bt:2:"),
    (SCRIPT, "profiles: {a: {script: coffee}}", "a.yaml:1: profiles.a.script is 'coffee', and conf.d has no such"),
    (SCRIPT, "triggers: {a: {io-pressure-above: 1%, script: coffee}}", "triggers.a.script is 'coffee'"),
    (SCRIPT, "profiles: {a: {script: conf.d/tea.bt}}", "and no path"),
    (SCRIPT, "profiles: {a: {script: tea, frequency: 9}}", "a script says what it samples"),
    (SCRIPT, "profiles: {a: {script: tea, samples-per-hour: 9}}", "has no rate to tune"),
    (SCRIPT, "profiles: {a: {script: tea}}\nbudget: {memory: 30M}", "profiles.a cannot run"),
])
def test_mistakes_with_scripts_are_named(check, tmp_path, script, config, message):
    drop_script(tmp_path, "tea.bt", script)
    result = check(config)

    assert result.returncode == 2 and message in result.stderr, result.stderr
