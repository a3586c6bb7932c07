# SPDX-License-Identifier: GPL-2.0
"""Each libFuzzer target, for a fixed number of inputs or, under `make fuzz`, for KSTROBE_FUZZ_SECONDS."""

import os
import re
import subprocess
from pathlib import Path

import pytest

import seeds
from checkout import BUILD, make

SECONDS = os.environ.get("KSTROBE_FUZZ_SECONDS")
FOLDER = BUILD / "fuzz"

# The inputs of a short run, and the edges of code that it must reach: about four fifths of those that it did.
SHORT_RUNS = {
    "batch": (10000, 1860),
    "folded": (8000, 1290),
    "heap_ring": (3000, 2510),
    "jitdump": (10000, 160),
    "module_ring": (4000, 2900),
    "perf_map": (5000, 150),
    "perf_ring": (1000, 2210),
    "pprof": (10000, 1480),
    "profile_file": (6000, 1850),
    "query": (15000, 830),
    "schema": (5000, 1760),
    "script": (20000, 970),
    "script_ring": (2000, 3040),
    "symbol_index": (5000, 70),
    "unwind": (8000, 570),
}

ENVIRONMENT = {
    "G_SLICE": "always-malloc",
    "G_DEBUG": "fatal-warnings",
    "ASAN_OPTIONS": "handle_sigtrap=1:malloc_context_size=8",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "TZ": "UTC",
}


@pytest.fixture(scope="module")
def built():
    make("fuzzers")
    (FOLDER / "findings").mkdir(exist_ok=True)


def options_for(target):
    if SECONDS:
        (FOLDER / "corpus" / target).mkdir(parents=True, exist_ok=True)
        return [f"-max_total_time={SECONDS}", "-timeout=20", FOLDER / "corpus" / target]
    # Hints from comparisons include addresses, which differ from run to run.
    return [f"-runs={SHORT_RUNS[target][0]}", "-seed=1", "-use_cmp=0", "-timeout=300"]


@pytest.mark.parametrize("target", sorted(path.stem for path in Path(__file__).parent.glob("*.c")))
def test_fuzzer_finds_nothing(built, kstrobe, tmp_path, target):
    inputs = getattr(seeds, target)(kstrobe, tmp_path)
    for number, seed in enumerate(inputs):
        (tmp_path / str(number)).write_bytes(seed)

    command = [FOLDER / "targets" / target, f"-seed_inputs={','.join(map(str, range(len(inputs))))}", "-max_len=8192",
               "-reload=0", "-print_funcs=0", f"-artifact_prefix={FOLDER}/findings/{target}-", *options_for(target)]
    result = subprocess.run(command, cwd=tmp_path, env=os.environ | ENVIRONMENT, stdin=subprocess.DEVNULL,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")

    done = re.search(r"^#\d+\s+DONE\s+cov: (\d+).*", result.stdout, re.MULTILINE)
    if result.returncode or not done:
        pytest.fail(re.sub(r"(?m)^#\d+\t.*\n", "", result.stdout)[-8000:], pytrace=False)
    print(done[0])
    assert int(done[1]) >= SHORT_RUNS[target][1]
