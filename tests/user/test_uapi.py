# SPDX-License-Identifier: GPL-2.0
"""A program that was built with the headers of include/uapi/ keeps working: they still say all that is in uapi.txt."""

import re
import shutil
import subprocess

import pytest

from checkout import TOP

HEADERS = TOP / "include/uapi"
PROMISED = dict(re.findall(r"^(\w\S+) (.+)", (TOP / "tests/user/stored/uapi.txt").read_text(), re.MULTILINE))
# Their values are meant to change.
COUNTS = {"KSTROBE_API_MINOR", "KSTROBE_LABELS_FORMATS"}


def clang(headers, *flags, code=""):
    includes = "".join(f'#include "{header}"\n' for header in sorted(headers.glob("*.h")))
    return subprocess.run(["clang", "-w", "-xc", "-", "-D_Static_assert(...)=", *flags], input=includes + code,
                          stdout=subprocess.PIPE, text=True, check=True).stdout


def read_constants(headers, folder):
    macros = re.findall(r'^#define (KSTROBE_\w+)(\(cpu\))? (")?', clang(headers, "-E", "-dM"), re.MULTILINE)
    names = {name + ("(3)" if takes_cpu else ""): quote for name, takes_cpu, quote in macros if name not in COUNTS}
    code = "".join(f'__builtin_printf("{name} %s\\n", {name});' if is_text else
                   f'__builtin_printf("{name} %#llx\\n", (__u64){name});' for name, is_text in names.items())
    clang(headers, "-o", folder / "constants", code=f"int main(void) {{ {code} }}")
    return dict(line.split() for line in subprocess.check_output([folder / "constants"], text=True).splitlines())


def read_layouts(headers, *flags):
    """Reserved members are left out, since they may be given a use."""
    facts = {}
    for text in clang(headers, "-fsyntax-only", "-Xclang", "-fdump-record-layouts-complete", *flags).split("***"):
        if struct := re.search(r"^ +0 \| struct (kstrobe_\w+)$", text, re.MULTILINE):
            facts[f"sizeof({struct[1]})"] = re.search(r"sizeof=(\d+)", text)[1]
            # Those of a member that is a struct are its own facts, but those of an anonymous union are not.
            text = re.sub(r"(?m)(\|   struct .*\n)(.*\|     .*\n)+", r"\1", text)
            for offset, kind, name in re.findall(r"(\d+) \| {3,}(\S.*) (\w+)$", text, re.MULTILINE):
                if name not in ("reserved", "padding"):
                    facts[f"{struct[1]}.{name}"] = f"{kind} at {offset}"
    return facts


def read_facts(headers, folder):
    return read_constants(headers, folder) | read_layouts(headers)


def is_kept(name, now):
    """Only an ioctl's argument may grow."""
    struct = re.fullmatch(r"sizeof\((\w+)\)", name)
    if now and struct and f"{struct[1]}.size" in PROMISED and struct[1] not in ("kstrobe_record", "kstrobe_section"):
        return int(now) >= int(PROMISED[name])
    return now == PROMISED[name]


def broken_promises(facts):
    return [name for name in PROMISED if not is_kept(name, facts.get(name))]


def test_headers_keep_every_promise(tmp_path):
    facts = read_facts(HEADERS, tmp_path)
    new = "\n".join(f"{name} {value}" for name, value in facts.items() if name not in PROMISED)

    assert not broken_promises(facts)
    assert not new, f"add these lines to tests/user/stored/uapi.txt:\n{new}"


def test_32_bit_program_has_the_same_layouts():
    assert read_layouts(HEADERS, "-m32", "-idirafter", "/usr/include/x86_64-linux-gnu") == read_layouts(HEADERS)


@pytest.mark.parametrize("old, new, broken", [
    ("MAGIC, 11,", "MAGIC, 15,", ["KSTROBE_IOC_FLUSH"]),
    ("KSTROBE_LOCK_RWSEM", "KSTROBE_LOCK_RW", ["KSTROBE_LOCK_RWSEM"]),
    ("__s32 value;", "__u32 value;", ["kstrobe_filter.value"]),
    ("__u32 pid;\n\t__u32 tid;", "__u32 tid;\n\t__u32 pid;", ["kstrobe_task.pid", "kstrobe_task.tid"]),
    ("__u64 address;", "__u64 address, later;", ["sizeof(kstrobe_stack)"]),
    ("__u64 event_config;", "__u64 event_config, later;", []),
    ("__u32 reserved;", "__u32 later;", []),
])
def test_only_changes_that_break_programs_are_refused(tmp_path, old, new, broken):
    headers = shutil.copytree(HEADERS, tmp_path / "uapi")
    text = (headers / "kstrobe.h").read_text()
    assert old in text
    (headers / "kstrobe.h").write_text(text.replace(old, new, 1))

    assert broken_promises(read_facts(headers, tmp_path)) == broken
