# SPDX-License-Identifier: GPL-2.0
"""The profiler lbr and `kstrobe fdo`, on the true branches and instructions of a program that is single-stepped."""

import re
import shutil
import subprocess
from collections import Counter

import pytest
from pytest import approx

from batches import Builder, Frame, read_file
from binaries import build_id, run
from sample_profiles import CLANG, LINES, PROBES, SampleProfile, build_branchy
from stepping import Trace

ROUNDS = 400


class Subject:
    def __init__(self, folder, trace, program, library):
        self.trace, self.program, self.library = trace, program, library
        self.records = trace.save_branch_records(folder / "records.out")
        self.samples = trace.save_samples(folder / "samples.out")


def subject_of(folder, *flags, **options):
    binaries = build_branchy(folder, *flags, **options)
    with Trace(*binaries) as trace:
        yield Subject(folder, trace, *binaries)


@pytest.fixture(scope="module")
def pie(tmp_path_factory):
    yield from subject_of(tmp_path_factory.mktemp("pie"), *LINES)


@pytest.fixture(scope="module")
def fixed(tmp_path_factory):
    yield from subject_of(tmp_path_factory.mktemp("fixed"), *LINES, linking=["-no-pie"])


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    yield from subject_of(tmp_path_factory.mktemp("probed"), *PROBES)


@pytest.fixture
def fdo(kstrobe):
    def convert(binary, *arguments):
        result = kstrobe("fdo", "--binary", binary, *arguments)
        assert not re.search("match|invalid|truncated|external|boundary", result.stderr), result.stderr
        return result.stdout
    return convert


def stacks_of(path, event):
    """{offsets from the leaf: weight}"""
    [batch] = read_file(path)
    series = next(series for series in batch.series if series.event == event)
    found = Counter()
    for stack, weight in zip(series.stack, series.weight):
        frames = []
        while stack:
            location = batch.stacks.location[stack - 1] - 1
            frames.append(batch.locations.offset[location] if batch.locations.binary[location] else "marker")
            distance = batch.stacks.caller_distance[stack - 1]
            stack = stack - distance if distance else 0
        found[tuple(frames)] += weight
    return found


def true_stacks(trace):
    """Of branches and of runs. In a position-independent file of the GNU linker's, an address is its offset."""
    def offsets(*addresses, callers):
        return (*(trace.code[at].address for at in addresses), *(trace.code[at].address - 1 for at in callers))

    pairs = list(zip(trace.branches, trace.branches[1:]))
    return (Counter(offsets(target, source, callers=before[3]) for before, (source, target, *_) in pairs),
            Counter(offsets(source, before[1], callers=before[3]) for before, (source, *_) in pairs))


def without_callers(stacks):
    ends = Counter()
    for stack, weight in stacks.items():
        ends[stack[:2]] += weight
    return ends


@pytest.mark.parametrize("depth", [2, 16, 32, 64])
def test_branches_and_runs_are_counted_exactly_with_their_callers(pie, tmp_path, depth):
    path = pie.trace.save_branch_records(tmp_path / "lbr.out", depth)

    assert (stacks_of(path, "taken-branches"), stacks_of(path, "fall-throughs")) == true_stacks(pie.trace)
    assert stacks_of(path, "branches:u").total() == len(pie.trace.branches) - 1


def test_records_without_kinds_count_and_claim_no_callers(pie, tmp_path):
    taken = stacks_of(pie.trace.save_branch_records(tmp_path / "lbr.out", has_kinds=False), "taken-branches")

    assert without_callers(taken) == without_callers(true_stacks(pie.trace)[0])
    assert {stack[2:] for stack in taken} == {("marker",)}


def test_stack_that_is_taken_late_changes_no_count(pie, tmp_path):
    taken = stacks_of(pie.trace.save_branch_records(tmp_path / "lbr.out", skid=1), "taken-branches")

    assert without_callers(taken) == without_callers(true_stacks(pie.trace)[0])
    assert any(stack[-1] == "marker" for stack in taken)


@pytest.mark.parametrize("linking", ["pie", "fixed"])
def test_llvm_profile_has_the_true_counts(request, fdo, linking):
    subject = request.getfixturevalue(linking)
    profile = SampleProfile(fdo(subject.program, subject.records))
    library = SampleProfile(fdo(subject.library, subject.records))

    assert [profile.times("work", mark) for mark in ("climb", "choose", "fall", "done")] == [ROUNDS, ROUNDS, 40, 1]
    assert (profile.entries["step"], profile.times("step", "up"), profile.times("step", "down")) == (440, ROUNDS, 40)
    assert profile.calls("work", "choose") == {"often": 300, "seldom": 100}
    assert (library.entries["tally"], library.times("tally", "fifth")) == (ROUNDS, 80)


@pytest.mark.parametrize("every", [1, 7])
def test_plain_samples_give_counts_in_their_true_proportions(pie, fdo, tmp_path, every):
    profile = SampleProfile(fdo(pie.program, pie.trace.save_samples(tmp_path / "plain.out", every)))
    calls = profile.calls("work", "choose")

    assert profile.times("work", "climb") == profile.times("work", "choose") == approx(sum(calls.values()), abs=1)
    assert profile.times("work", "fall") / profile.times("work", "climb") == approx(0.1, rel=0.4)
    assert profile.times("step", "down") / profile.times("step", "up") == approx(0.1, rel=0.4)
    assert calls["often"] / calls["seldom"] == approx(3, rel=0.4)
    assert profile.entries["step"] / profile.times("work", "climb") == approx(1.1, rel=0.1)


def test_files_are_merged_by_their_weights_whatever_their_events(pie, fdo, tmp_path):
    start, size = (int(word, 16) for word in re.search(r"(\w+) (\w+) T step", run("nm", "-S", pie.program)).groups())
    ran = Counter(pie.trace.code[at] for at, _ in pie.trace.steps)
    in_step = {times: one.address for one, times in ran.items()
               if one.binary == pie.program and start <= one.address < start + size}

    def step(mark, weight, event="timer", unit="nanoseconds"):
        frame = Frame(binary="/opt/renamed", offset=in_step[ROUNDS if mark == "up" else 40],
                      build_id=build_id(pie.program))
        return Builder().series(event, unit).add([frame], weight, 1000).save(tmp_path / f"{mark}-{weight}-{event}")

    def ratio(*files):
        profile = SampleProfile(fdo(pie.program, *files))
        return profile.times("step", "up") / profile.times("step", "down")

    even = ratio(step("up", 10**9), step("down", 10**9))
    assert ratio(step("up", 5 * 10**9), step("down", 10**9)) == approx(5 * even, rel=0.01)
    assert ratio(step("up", 10**9), step("down", 10**12, "cycles", "cycles")) == approx(even, rel=0.01)


@pytest.mark.parametrize("kind", ["records", "samples"])
def test_clang_compiles_with_the_profile(pie, fdo, tmp_path, kind):
    fdo(pie.program, getattr(pie, kind), "-o", tmp_path / "profile")
    code = run(*CLANG, *LINES, f"-fprofile-sample-use={tmp_path}/profile", "-S", "-emit-llvm", "-o", "-")

    assert re.search(r"icmp eq ptr %\w+, @often", code), "the likely callee is not called directly"


@pytest.mark.parametrize("kind", ["records", "samples"])
def test_context_profile_tells_the_callers_of_one_function_apart(probed, fdo, tmp_path, kind):
    text = fdo(probed.program, getattr(probed, kind), "--format", "llvm-context")
    (tmp_path / "profile").write_text(text)
    # Each call of step() has a profile inside its caller's. Its probes 2 and 3 are its two arms.
    arms = sorted((int(up), int(down)) for up, down in re.findall(r"step:\d+\n +1: \d+\n +2: (\d+)\n +3: (\d+)", text))
    loop = re.search(r"work:\d+.*\n(?: +[123]: \d+\n)+ +4: (\d+)", text)[1]

    assert [(up > 0, down > 0) for up, down in arms] == [(False, True), (True, False)], text
    assert int(loop) == approx(arms[1][0], rel=0.3)
    assert kind == "samples" or arms == [(0, 40), (ROUNDS, 0)]
    assert "branch_weights" in run(*CLANG, *PROBES, f"-fprofile-sample-use={tmp_path}/profile", "-S", "-emit-llvm",
                                   "-o", "-")


def test_lone_sample_before_a_long_block_gives_whole_runs(fdo, tmp_path):
    source, program = tmp_path / "long.c", tmp_path / "long"
    source.write_text(f"volatile int x; int main(int n, char **v) {{ if (n) x = 4711; {'x++;' * 300} }}")
    run("clang-19", "-O2", "-g", *PROBES, source, "-o", program)
    address = int(re.search(r"(\w+):.*\$0x1267,", run("objdump", "-d", program))[1], 16)
    frame = Frame(binary=str(program), offset=address, build_id=build_id(program))

    assert "main" in fdo(program, Builder().series().add([frame], 1).save(tmp_path / "out"), "-f", "llvm-context")


@pytest.mark.parametrize("kind", ["records", "samples"])
@pytest.mark.parametrize("linking", ["pie", "fixed"])
def test_bolt_takes_its_profile_and_the_result_runs(request, fdo, tmp_path, linking, kind):
    subject = request.getfixturevalue(linking)
    shutil.copy(subject.library, tmp_path)
    for binary in subject.library, subject.program:
        fdata = fdo(binary, getattr(subject, kind), "--format", "bolt")
        (tmp_path / "fdata").write_text(fdata)
        said = run("llvm-bolt-19", binary, "-data", tmp_path / "fdata", "-reorder-blocks=ext-tsp", "-o",
                   tmp_path / binary.name, stderr=subprocess.STDOUT)

        assert re.search(r"[1-9]\d* out of \d+ functions .* have non-empty execution profile", said)
        assert not re.search("mismatch|stale|invalid", said), said

    calls = Counter()
    for callee, count in re.findall(r"^1 work \w+ 1 (\w+) 0 0 (\d+)$", fdata, re.MULTILINE):
        calls[callee] += int(count)
    assert kind == "samples" or calls == {"step": 440, "often": 300, "seldom": 100}
    run(tmp_path / "branchy", 1000)


@pytest.mark.parametrize("kind, output", [("records", "llvm-context"), ("samples", "llvm")])
def test_collector_gives_what_the_files_give(probed, fdo, collector, kind, output):
    path = getattr(probed, kind)
    assert collector.ask("/v1/batches", path.read_bytes()).status == 204

    assert fdo(probed.program, "--server", collector.url, "--since", "1d", "-f", output) == fdo(
        probed.program, path, "-f", output)


def test_coverage_is_told_and_too_few_samples_too(pie, kstrobe, tmp_path):
    own = sum(pie.trace.code[at].binary == pie.program for at, _ in pie.trace.steps) - ROUNDS  # less the PLT's
    plenty = kstrobe("fdo", "--binary", pie.program, pie.samples).stderr
    few = kstrobe("fdo", "--binary", pie.program, pie.trace.save_samples(tmp_path / "few.out", 211)).stderr

    assert f"{own} samples are of {pie.program}, {100 * own / len(pie.trace.steps):.1f}% of all" in plenty
    assert "they reach 5 of its" in plenty
    assert "too few" not in plenty and "too few samples" in few


def test_another_builds_profile_is_refused_or_left_out(pie, fixed, kstrobe, fdo, tmp_path):
    (tmp_path / "kept").write_text("kept")
    for other in fixed.samples, fixed.records:
        refusal = kstrobe("fdo", "--binary", pie.program, other, "-o", tmp_path / "kept", check=False)

        assert refusal.returncode == 1 and f"of another build, {build_id(fixed.program)}" in refusal.stderr
        assert (tmp_path / "kept").read_text() == "kept"

    both = kstrobe("fdo", "--binary", pie.program, pie.samples, fixed.samples)
    assert "samples of other builds" in both.stderr and both.stdout == fdo(pie.program, pie.samples)


@pytest.mark.parametrize("change, output, status, message", [
    (["strip"], "bolt", 1, "has no symbols; name it as it was linked"),
    (["objcopy", "--only-keep-debug"], "llvm", 1, "has no code, as in a debug file"),
    (["strip", "-g"], "llvm", 1, "has no line table; build it with -g -fdebug-info-for-profiling"),
    (["true"], "llvm-context", 1, "has no pseudo probes; build it with -g -fpseudo-probe-for-profiling"),
    (["objcopy", "--remove-relocations=*text"], "bolt", 0, "linked without -Wl,--emit-relocs"),
    (["truncate", "-s", "20"], "llvm", 1, "is no ELF program or library"),
    (["rm"], "llvm", 1, "cannot open"),
    (["true"], "gcc", 2, "--format takes llvm|bolt|llvm-context, not 'gcc'"),
])
def test_binary_that_lacks_something_is_named_with_the_remedy(pie, kstrobe, tmp_path, change, output, status, message):
    binary = shutil.copy(pie.program, tmp_path)
    run(*change, binary)
    result = kstrobe("fdo", "--binary", binary, "--format", output, pie.samples, check=False)

    assert (result.returncode, message in result.stderr) == (status, True), result.stderr


@pytest.mark.parametrize("compiler, message", [("clang-19", "without -fdebug-info-for-profiling"),
                                               ("gcc", "was not built by clang")])
def test_build_that_will_fit_badly_gets_a_notice(pie, kstrobe, tmp_path, compiler, message):
    run(compiler, *CLANG[1:], "-w", pie.library, "-o", tmp_path / "branchy")

    assert message in kstrobe("fdo", "--binary", tmp_path / "branchy", pie.samples, check=False).stderr


@pytest.mark.parametrize("arguments, status, message", [
    (["--tool", "/no/such/tool"], 1, "there is no /no/such/tool; `apt install llvm-19` brings it"),
    (["--tool", "false"], 1, "false has failed on"),
    (["--tool", "true"], 1, "has made nothing of these samples"),
    (["--where", "thread == other"], 1, "no CPU sample or branch record is of"),
    (["--server", "http://127.0.0.1:1"], 2, "from files or from --server"),
    (["-o", "BINARY"], 2, "would replace its own input"),
])
def test_mistake_is_named(pie, kstrobe, arguments, status, message):
    arguments = [pie.program if word == "BINARY" else word for word in arguments]
    result = kstrobe("fdo", "--binary", pie.program, pie.samples, *arguments, check=False)

    assert (result.returncode, result.stdout, message in result.stderr) == (status, "", True), result.stderr


@pytest.mark.parametrize("flags, status, message", [
    (["--source", "perf"], 1, "lbr needs the module"),
    (["-e", "timer"], 2, "branch records come with a PMU's events in user mode, and timer is none"),
    (["-e", "cycles:k"], 2, "and cycles:k is none"),
])
def test_lbr_takes_only_the_module_and_a_pmu(kstrobe, tmp_path, flags, status, message):
    result = kstrobe("record", "--profiler", "lbr", *flags, "-o", tmp_path / "out", "--", "true", check=False)

    assert (result.returncode, message in result.stderr) == (status, True), result.stderr
