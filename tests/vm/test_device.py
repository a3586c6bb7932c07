# SPDX-License-Identifier: GPL-2.0
"""/dev/kstrobe used directly, by programs/device_*.c. Each program runs once in a guest, and each case is a test."""

import re

import pytest

from checkout import TOP
from cmocka_cases import cases_of
from guest import KERNELS, EmulatorFault

pytestmark = pytest.mark.guests(*KERNELS)

PROGRAMS = ("device_control", "device_rings", "device_programs", "device_user_probes", "device_returns",
            "device_exits", "device_breakpoints", "device_kernel_probes", "device_kills")
CASES = [
    (program, name)
    for program in PROGRAMS
    for name in re.findall(r"(?:\t|, +)CASE\((\w+)\)", (TOP / f"tests/vm/programs/{program}.c").read_text())
]


@pytest.fixture(scope="session")
def outcomes():
    return {}


@pytest.mark.parametrize("program, name", CASES)
def test_case(guest, outcomes, program, name):
    key = guest.name, program
    if key not in outcomes:
        # If the kernel objects, this test fails with its report, and the program's other cases fail without a rerun.
        outcomes[key] = {}
        try:
            result = guest.run(f"CMOCKA_MESSAGE_OUTPUT=SUBUNIT {program}", check=False)
        except EmulatorFault:
            del outcomes[key]
            raise
        outcomes[key] = {case.name: case for case in cases_of(result.status, result.stdout, result.stderr)}

    case = outcomes[key].get(name)
    assert case, f"{program} did not reach this case: {outcomes[key].get('exit')}"
    assert case.outcome == "passed", case.detail


def test_death_while_mapped_frees_the_module(guest):
    result = guest.run("""
        read -r said < <(exec device_rings hold)
        read -r users </sys/module/kstrobe/refcnt
        echo $said $users
        kill -KILL $!
        wait $! || true
        rmmod kstrobe
    """)
    assert result.stdout == "mapped 1\n"


@pytest.mark.guests("6.12")
@pytest.mark.parametrize("program", ["device_user_probes", "device_kernel_probes"])
def test_a_million_hits_are_counted_exactly(guest, program):
    result = guest.run(f"HITS=1000000 CMOCKA_MESSAGE_OUTPUT=SUBUNIT {program}", check=False)

    assert [case.outcome for case in cases_of(result.status, result.stdout, result.stderr)] == ["passed"], result.stdout


@pytest.mark.guests("6.1", "6.12")
@pytest.mark.parametrize("command", ["device_user_probes stall", "device_kernel_probes beside-bpf"])
def test_case_that_needs_a_full_kernel(guest, command):
    assert "[  PASSED  ] 1 test" in guest.run(f"{command} 2>&1", timeout=120).stdout


@pytest.mark.guests("6.12")
def test_probes_and_exits_have_their_limits(guest):
    assert "[  PASSED  ] 1 test" in guest.run("device_exits limits 2>&1").stdout
