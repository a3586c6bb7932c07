# SPDX-License-Identifier: GPL-2.0
"""`--schema`: the language, and the schemas that are shipped."""

import json
import random

import pytest

from batches import KERNEL, MARKER, Builder, Frame, named

INLINED = Frame((("mid", "app.c", 20), ("wrap", "wrap.h", 3), ("hot", "hot.h", 7)), "/usr/bin/app", 0x1100)


@pytest.fixture
def report(kstrobe, tmp_path):
    def run(schema, *arguments, stacks=None, check=True):
        builder = Builder().series()
        for number, frames in enumerate(stacks or [["main", INLINED, "leaf"], ["main", "other", "leaf"]]):
            builder.add(frames, 10**number, thread="t", number=number)
        (tmp_path / "my.schema").write_bytes(schema.encode())
        return kstrobe("report", builder.save(tmp_path / "in.out"), "--schema", "my.schema", "-f", "folded", *arguments,
                       cwd=tmp_path, check=check)
    return run


@pytest.mark.parametrize("schema, stacks", [
    ("remove wrap", "main;mid;hot;leaf 1, main;other;leaf 10"),
    ("remove file =~ '\\.h$'", "main;mid;leaf 1, main;other;leaf 10"),
    ("remove line == 20 or other", "main;leaf 10, main;wrap;hot;leaf 1"),
    ("remove binary == app called-by main", "main;leaf 10, main;wrap;hot;leaf 1"),
    ("remove leaf under mid", "main;mid;wrap;hot 1, main;other;leaf 10"),
    ("remove kind == user calling leaf", "main;leaf 10, main;mid;wrap;leaf 1"),
    ("remove kind == user above hot", "hot;leaf 1, main;other;leaf 10"),
    ("remove leaf where number == 1", "main;mid;wrap;hot;leaf 1, main;other 10"),
    ("fold wrap or other", "main;mid;wrap 1, main;other 10"),
    ("fold main", "main 11"),
    ("rename hot or other to 'a # b'\nremove mid or wrap # why", "main;a # b;leaf 11"),
    ("remove wrap\nrename hot called-by mid to near", "main;mid;near;leaf 1, main;other;leaf 10"),
    ("\ufeff# one\r\n\r\nREMOVE\twrap  \r\n\tCalled-By mid\r\n  fold other", "main;mid;hot;leaf 1, main;other 10"),
    ("remove\u00a0wrap\u00a0", "main;mid;hot;leaf 1, main;other;leaf 10"),
    ("", "main;mid;wrap;hot;leaf 1, main;other;leaf 10"),
])
def test_frames_are_removed_folded_and_renamed(report, schema, stacks):
    assert report(schema).stdout.splitlines() == [f"t;{stack}" for stack in stacks.split(", ")]


def test_tags_are_labels_and_the_first_rule_counts(report):
    schema = """tag path = "by mid" where mid reaches leaf
                tag path = other where has(thread)
                tag spot = inner at file =~ "." above leaf"""
    rows = json.loads(report(schema, "-f", "json", "--by", "path,spot,spot.at").stdout)["rows"]

    assert [(row["path"], row["spot"], row["spot.at"]) for row in rows] == [
        ("other", None, None), ("by mid", "inner", "hot (hot.h:7)")]
    assert report(schema, "--where", "path == other").stdout == "t;main;other;leaf 10\n"


def test_markers_stay_and_a_fold_spares_the_waker(report):
    stack = [named("[incomplete]", "", MARKER), "a", "b", named("[woken by]", "", MARKER), "c", "d"]

    assert report("fold a\nremove function != a and function != d", stacks=[stack]).stdout == \
        "t;[incomplete];a;[woken by];d 1\n"


@pytest.mark.parametrize("seed", range(10))
def test_rules_do_what_a_plain_reading_says(report, seed):
    dice = random.Random(seed)
    stacks = [dice.choices("abcd", k=dice.randint(1, 8)) for _ in range(9)]
    rules = [(dice.choice(["remove", "remove", "fold"]), *dice.choices("abcd", k=2),
              dice.choice(["called-by", "under", "calling", "above"])) for _ in range(3)]

    expected = {}
    for number, stack in enumerate(stacks):
        for action, name, other, relation in rules:
            def neighbours(i):
                return {"called-by": stack[:i][-1:], "under": stack[:i], "calling": stack[i + 1:][:1],
                        "above": stack[i + 1:]}[relation]
            chosen = [i for i, frame in enumerate(stack) if frame == name and other in neighbours(i)]
            stack = [frame for i, frame in enumerate(stack)
                     if (i not in chosen if action == "remove" else not chosen or i <= chosen[0])]
        expected[";".join(["t", *stack])] = expected.get(";".join(["t", *stack]), 0) + 10**number

    # Frames are inlined in pairs.
    inlined = [[Frame(tuple((name, "", 0) for name in stack[i:i + 2])) for i in range(0, len(stack), 2)]
               for stack in stacks]
    schema = "\n".join(f"{action} {name} {relation} {other}" for action, name, other, relation in rules)
    assert report(schema, stacks=inlined).stdout.splitlines() == [f"{key} {expected[key]}" for key in sorted(expected)]


@pytest.mark.parametrize("schema, message", [
    ("\ndrop x", "my.schema:2: a rule begins with tag, remove, fold or rename"),
    ("x" + "é" * 50, f"not 'x{'é' * 39}'"),
    ("tag a = b", "my.schema:1: write `tag KEY = VALUE where CONDITION`"),
    *((f"tag {key} = b at x", f"{key} is a word of the query language")
      for key in ("function", "File", "TIME", "leaf", "leaf.line", "not", "calls")),
    ("tag a = b under x where y == 1", "'under' needs a frame"),
    ("rename x", "write `rename FRAME to NAME`"),
    ("remove x under y under z", "'under' comes twice"),
    ("remove x) or (y", "closes no '('"),
    ("remove function =~ '('", "my.schema:1, column"),
    ("remove pid == 1", "my.schema:1, column"),
    ("remove x where time > 1s", "cannot test time"),
    ("remove x\n" * 257, "at most 256 rules"),
    ("remove x" + "\n or x" * 4000, "at most 16384 bytes"),
    ("#" * (1 << 20) + "\n", "the limit of 1 MiB"),
], ids=lambda value: value[:30])
def test_mistake_is_named(report, schema, message):
    result = report(schema, check=False)

    assert result.returncode == 2 and message in result.stderr


def test_schemas_past_the_limit_are_refused(report):
    assert report("", *["--schema=my.schema"] * 63).stdout
    assert "at most 64 times" in report("", *["--schema=my.schema"] * 64, check=False).stderr


@pytest.mark.parametrize("schema, message", [
    ("\nremove leaf where thraed == t", "my.schema:2: no sample has a label 'thraed'; the keys here are function, "),
    ("remove absent where has(nubmer)", "my.schema:1: no sample has a label 'nubmer'"),
    ("tag a = b at leaf\nremove leaf where a == b", "my.schema:2: no sample has a label 'a'"),
    ("remove leaf where thread > 5", "my.schema:1: thread is text"),
    ("remove leaf where number == one", "my.schema:1: number is a whole number"),
])
def test_condition_that_cannot_hold_gets_a_notice(report, schema, message):
    result = report(schema)

    assert result.stdout == report("").stdout and message in result.stderr


def test_known_label_and_earlier_schemas_tag_get_no_notice(report, tmp_path):
    (tmp_path / "second.schema").write_text("remove leaf where a == b and thread == other")

    assert report("tag a = b at absent", "--schema", "second.schema").stderr == ""


def kernel(name):
    return named(name, "[kernel]", KERNEL)


STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"


@pytest.mark.parametrize("name, frames, key, value, place, rest", [
    ("cpp-copies", [f"{STRING}::operator=({STRING} const&)", "memcpy"], "copy", "string", "work", None),
    ("cpp-copies", ["std::vector<int>::vector(std::vector<int>&&)"], "copy", None, None, None),
    ("cpp-containers", ["std::vector::push_back", "std::vector::_M_realloc_insert"], "container_type", "vector",
     "work", None),
    ("cpp-smart-pointers", ["std::shared_ptr::~shared_ptr", "std::_Sp::_M_release"], "smart_pointer", "shared",
     "work", None),
    ("cpp-smart-pointers", ["std::shared_ptr::~shared_ptr", "Mine::~Mine"], "smart_pointer", None, None, None),
    ("allocation", ["operator new(unsigned long)", "malloc", "_int_malloc"], "allocation", "allocate", "work",
     "operator new(unsigned long)"),
    ("allocation", ["std::vector::reserve", "std::allocator::deallocate", "free"], "allocation", "free", "work", None),
    ("locks", ["std::mutex::lock", "pthread_mutex_lock", "futex_wait"], "locking", "mutex", "work", None),
    ("syscalls", ["read", kernel("__x64_sys_read"), kernel("vfs_read")], "syscall", "io", "__x64_sys_read",
     "read;__x64_sys_read_[k]"),
    ("hide-interpreters", [named("_PyEval", "/usr/bin/python3.11"), named("f", "[python]"),
                           named("deflate", "/libz.so")],
     "thread", "t", None, "f;deflate"),
])
def test_shipped_schemas(report, name, frames, key, value, place, rest):
    stacks = [["work", *frames]]
    [row] = json.loads(report("", "--schema", name, "-f", "json", "--by", f"{key},{key}.at" if place else key,
                              stacks=stacks).stdout)["rows"]

    assert (row[key], row.get(f"{key}.at")) == (value, place)
    assert rest is None or report("", "--schema", name, stacks=stacks).stdout == f"t;work;{rest} 1\n"
