# SPDX-License-Identifier: GPL-2.0
"""The modules of tests/kunit/, in the debug guest. The suites run once, and each case is a test."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from checkout import TOP

pytestmark = pytest.mark.guests("debug", module=False)

CASES = [
    (source.stem.removesuffix("_test"), name)
    for source in sorted((TOP / "tests/kunit").glob("*_test.c"))
    for name in re.findall(r"KUNIT_CASE\w*\((\w+)\)", source.read_text())
]


def parse_ktap(log):
    """{(suite, case): (passed, what it logged)}. A case that was skipped has not passed."""
    results, suite, lines = {}, None, []
    for line in log.splitlines():
        if heading := re.search(r"# Subtest: (\w+)", line):
            suite, lines = heading[1], []
        elif verdict := re.search(r" {4}(ok|not ok) \d+ (\w+)(.*)", line):
            results[suite, verdict[2]] = verdict[1] == "ok" and "SKIP" not in verdict[3], "\n".join([*lines, line])
            lines = []
        else:
            lines.append(line)
    return results


@pytest.fixture(scope="session")
def runs():
    return []


@pytest.mark.parametrize("suite, name", CASES)
def test_case(guest, runs, suite, name):
    if not runs:
        start = len(guest.console.lines)
        try:
            guest.run(f"insmod '{guest.module.parent}/kstrobe_kunit.ko'; rmmod kstrobe_kunit")
        finally:
            runs.append(parse_ktap("\n".join(guest.console.lines[start:])))

    passed, log = runs[0].get((suite, name), (False, "the case did not run"))
    assert passed, log


def test_sample_path_from_real_nmis(guest):
    said, counts = guest.folder / "said", guest.folder / "counts"
    said.touch()
    injected = 0
    with ThreadPoolExecutor() as pool:
        job = pool.submit(guest.run, f"""
            insmod '{guest.module.parent}/kstrobe_nmi.ko'
            trap 'rmmod kstrobe_nmi' EXIT
            device_nmi >counts 2>said || {{ cat said counts; exit 1; }}
            cat /sys/module/kstrobe_nmi/parameters/{{taken,inside_another_sample}}
        """)
        while not job.done():
            if said.read_text() and not counts.read_text():
                guest.qmp("inject-nmi")
                injected += 1
            time.sleep(0.01)

    taken, inside_another_sample = map(int, job.result().stdout.split())
    seen = json.loads(counts.read_text())
    # NMIs that come while one is pending merge, and those that find another task are filtered out.
    assert 0 < seen["read"] + seen["lost"] == taken <= injected
    assert seen["whole_in_user"] > 0 and seen["whole_in_kernel"] > 0
    assert inside_another_sample > 0
