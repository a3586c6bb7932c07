# SPDX-License-Identifier: GPL-2.0
"""
Each field and enum value of proto/kstrobe that was released keeps its name, number and type. Additions pass.

As a program, it adds those that are new to stored/protos.txt.
"""

import shutil
import subprocess
from pathlib import Path

import pytest
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet

PROTO = Path(__file__).resolve().parents[2] / "proto"
LISTING = Path(__file__).resolve().parent / "stored/protos.txt"


def describe_field(message, field):
    kind = field.type_name[1:] or FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    repeated = "repeated " if field.label == field.LABEL_REPEATED else ""
    oneof = f" in {message.oneof_decl[field.oneof_index].name}" if field.HasField("oneof_index") else ""
    return f"{field.name} = {field.number}: {repeated}{kind}{oneof}"


def describe_scope(scope, messages, enums):
    for enum in enums:
        yield from (f"{scope}.{enum.name}.{value.name} = {value.number}" for value in enum.value)
    for message in messages:
        name = f"{scope}.{message.name}"
        yield name
        yield from (f"{name}.{describe_field(message, field)}" for field in message.field)
        yield from describe_scope(name, message.nested_type, message.enum_type)


def describe(folder):
    """A line for each message, field and enum value, after the file that programs import it from."""
    names = sorted(str(path.relative_to(folder)) for path in folder.glob("kstrobe/**/*.proto"))
    files = FileDescriptorSet.FromString(subprocess.check_output(["protoc", "-o/dev/stdout", *names], cwd=folder)).file
    return [f"{Path(file.name).name} {line}" for file in files
            for line in describe_scope(file.package, file.message_type, file.enum_type)]


def broken_in(folder):
    return sorted(set(LISTING.read_text().splitlines()[1:]) - set(describe(folder)))


def test_nothing_released_is_gone_or_changed():
    assert broken_in(PROTO) == []


@pytest.mark.parametrize("old, new, broken", [
    ("uint64 throttled = 12;", "uint64 throttled = 12; bool added = 999;", None),
    ("FRAME_KIND_MARKER = 2;", "FRAME_KIND_MARKER = 2; FRAME_KIND_ADDED = 999;", None),
    ("uint64 throttled = 12;", "", "Series.throttled"),
    ("uint64 throttled = 12;", "uint64 throttled = 999;", "Series.throttled"),
    ("uint64 throttled = 12;", "repeated uint64 throttled = 12;", "Series.throttled"),
    ("sint64 number = 3;", "int64 number = 3;", "Label.number"),
    ("FRAME_KIND_MARKER = 2;", "FRAME_KIND_MARKER = 999;", "FrameKind.FRAME_KIND_MARKER"),
])
def test_only_additions_pass(tmp_path, old, new, broken):
    path = shutil.copytree(PROTO, tmp_path / "proto") / "kstrobe/v1/batch.proto"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))

    assert [line.split()[1] for line in broken_in(tmp_path / "proto")] == ([f"kstrobe.v1.{broken}"] if broken else [])


if __name__ == "__main__":
    LISTING.write_text("\n".join(dict.fromkeys(LISTING.read_text().splitlines() + describe(PROTO))) + "\n")
