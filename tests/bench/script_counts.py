# SPDX-License-Identifier: GPL-2.0
"""bpftrace's tools under `kstrobe script` and under bpftrace, one after the other, on the same fixed work."""

from guest import Guest
from script_tools import ROUNDS, Outcome, run_round
from table import print_table, print_target

TRACERS = ("kstrobe script", "bpftrace")


def describe(outcome: Outcome) -> object:
    if outcome.count is None:
        return "does not run"
    return outcome.count if outcome.least == outcome.most else f"{outcome.count} ({outcome.least} to {outcome.most})"


def agree(ours: Outcome, theirs: Outcome) -> bool:
    """What depends on the moment, as samples do, has to be within what the kernel's books allow for each run."""
    if ours.least == ours.most and theirs.least == theirs.most:
        return ours.count == theirs.count
    return ours.is_right and theirs.is_right


def compare_on(kernel: str) -> None:
    pairs: dict[str, tuple[Outcome, Outcome]] = {}
    # The tools have the kernel patch its code all the time, which the emulator gets wrong across CPUs.
    with Guest(kernel, cpus=1, append="norandmaps") as guest:
        # Without headers, bpftrace takes the kernel's BTF.
        guest.run("insmod $KSTROBE_KO; rm /lib/modules/*/build")
        for part in ROUNDS.values():
            ours, theirs = (run_round(guest, tracer, part) for tracer in TRACERS)
            pairs |= {name: (ours[name], theirs[name]) for name in part.tools}

    print_table(f"What bpftrace's tools count on {kernel}", ["Tool", "kstrobe", "bpftrace"],
                [[name, *map(describe, pair)] for name, pair in sorted(pairs.items())])
    running = sum(ours.is_right for ours, _ in pairs.values())
    # Where it can attach nothing, bpftrace goes on and counts nothing.
    compared = {name: agree(*pair) for name, pair in pairs.items() if pair[1].count}
    different = ", ".join(name for name, is_same in compared.items() if not is_same)
    print_target(f"{kernel}: 22 of the {len(pairs)} tools run", f"{running} do", running >= 22)
    print_target(f"{kernel}: each that bpftrace runs counts the same",
                 f"{sum(compared.values())} of {len(compared)}" + (f"; not {different}" if different else ""),
                 bool(compared) and not different)


def run() -> None:
    compare_on("6.1")
