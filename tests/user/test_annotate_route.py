# SPDX-License-Identifier: GPL-2.0
"""/v1/annotate, as both `kstrobe web` and the collector serve it."""

import os
import random
import re
import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from batches import KERNEL, Builder, Frame
from binaries import ARM, SOURCES, addresses, build, build_id, disassemble, frames_at, line_of, split_off
from debuginfods import debuginfod
from listings import assert_agrees
from web_servers import WebServer

LAYERS = SOURCES / "layers.c"


def batch_of(stacks):
    batch = Builder(host="alpha").series()
    batch.message.start_unix_ns = time.time_ns() - 2 * 10**9
    for frames, weight in stacks:
        batch.add(frames, weight, thread="app")
    return batch


@pytest.fixture(params=["web", "collector"])
def serve(request, kstrobe, start_collector, tmp_path):
    """serve(stacks) gives a server that has them. A collector is sent `binaries`, which `kstrobe web` finds itself."""
    def start(stacks, binaries=(), folders=(), servers=""):
        batch = batch_of(stacks)
        batch.save(tmp_path / "profile")
        if request.param == "web":
            return started.enter_context(WebServer(tmp_path / "profile", *(f"--source-dir={one}" for one in folders),
                                                   env=os.environ | {"DEBUGINFOD_URLS": servers}))
        collector = start_collector(symbols={"source-dirs": [*map(str, folders)], "debuginfod": servers.split()})
        assert collector.ask("/v1/batches", batch.framed()).status == 204
        for binary in binaries:
            kstrobe("symbols", "upload", "--server", collector.url, binary)
        return collector

    with ExitStack() as started:
        yield start


def listing_of(server, function, **parameters):
    return server.ask("/v1/annotate", function=function, **parameters).json()["listing"]


def everywhere_in(binary, function, seed=1):
    dice = random.Random(seed)
    return [([frame], dice.randrange(1, 1000))
            for frame in frames_at(binary, [address for address, _, _ in disassemble(binary, function)])]


def at_line(path, number, name="work"):
    return [Frame(((name, str(path), number),), "[python]")]


@pytest.mark.parametrize("compiler", ["gcc", ARM])
def test_numbers_are_the_commands_and_jumps_are_objdumps(serve, kstrobe, tmp_path, compiler):
    binary = build(tmp_path, compiler=compiler)
    stacks = everywhere_in(binary, "hot") + everywhere_in(binary, "main")
    server = serve(stacks, [binary], [SOURCES])

    with ThreadPoolExecutor(6) as pool:
        listings = dict(zip(names := ["hot", "inner", "main"] * 2, pool.map(lambda n: listing_of(server, n), names)))

    for name, listing in listings.items():
        assert_agrees(listing, kstrobe("annotate", name, tmp_path / "profile").stdout)
        assert sum(one["total"] for one in listing["instructions"]) == listing["total"]
    assert listings["hot"]["total"] + listings["main"]["total"] == sum(weight for _, weight in stacks)
    branches = {f"{at:x}": found.groups() for at, _, operands in disassemble(binary, "main")
                if (found := re.fullmatch(r"(?:\w+, )?(\w+) <([\w@]+)(?:\+\w+)?>(?: +//.*)?", operands))}
    listed = listings["main"]["instructions"]
    assert {one["address"]: one["jump"] for one in listed if one["jump"]} == {
        at: target for at, (target, name) in branches.items() if name == "main"} != {}
    assert {one["address"]: one["target"]["name"] for one in listed if one["target"]} == {
        at: name for at, (_, name) in branches.items() if name != "main"}


def test_inlined_code_has_its_chain_and_leads_to_its_function(serve, tmp_path):
    binary = build(tmp_path)
    listing = listing_of(serve(everywhere_in(binary, "hot"), [binary], [SOURCES]), "hot")

    multiply = next(one for one in listing["instructions"] if one["text"].startswith("lea"))
    inner = listing["inlines"][multiply["inline"]]
    outer = listing["inlines"][inner["caller"]]
    assert [(one["function"], one["path"], one["number"]) for one in (inner, outer)] == [
        ("inner", str(LAYERS), line_of("body")), ("outer", str(LAYERS), line_of("outer"))]
    assert outer["caller"] is None and listing["instructions"][0]["inline"] is None
    assert listing["lines"][multiply["line"]]["text"] == "    outer(); /* @hot */"
    assert [(file["origin"], file["found_as"]) for file in listing["files"]] == [("folder", "layers.c")]


def test_filter_and_schema_apply_and_a_removed_callee_leaves_its_call_whole(serve, tmp_path):
    binary = build(tmp_path)
    code = disassemble(binary, "mid")
    after = next(following[0] for this, following in zip(code, code[1:]) if this[2].endswith("<hot>"))
    entry, call, leaf = frames_at(binary, [code[0][0], after - 1, disassemble(binary, "hot")[0][0]])
    lined = [Frame(**vars(frame) | {"lines": ((name, str(LAYERS), line),)})
             for frame, name, line in ((entry, "mid", 38), (call, "mid", line_of("mid")), (leaf, "hot", 30))]
    server = serve([(lined[:1], 1), (lined[1:], 3)], [binary])

    def calling(**parameters):
        listing = listing_of(server, "mid", **parameters)
        assert [int(one["address"], 16) for one in listing["instructions"]] == [at for at, _, _ in code]
        one, = (one for one in listing["instructions"] if one["target"] == {"name": "hot", "function": "hot"})
        return one["self"], one["total"], listing["total"]

    assert calling() == (0, 3, 4)
    assert calling(where="function == hot") == (0, 3, 3)
    assert calling(schema="remove function == hot") == (3, 3, 4)
    assert calling(value="samples") == (0, 1, 2)


def test_each_binary_is_offered_and_the_mark_means_the_kernel(serve):
    def within(binary, kind=0):
        return [Frame((("read", "read.c", 1),), binary, kind=kind)]

    server = serve([(within("/lib/libc.so"), 5), (within("/bin/app"), 9), (within("[kernel]", KERNEL), 2)])

    reply = server.ask("/v1/annotate", function="read").json()
    assert [(one["path"], one["total"]) for one in reply["binaries"]] == [
        ("/bin/app", 9), ("/lib/libc.so", 5), ("[kernel]", 2)]
    assert reply["listing"]["path"] == "/bin/app"
    assert listing_of(server, "read", binary=reply["binaries"][1]["id"])["path"] == "/lib/libc.so"
    for name in "read [k]", "read_[k]":
        assert [one["path"] for one in server.ask("/v1/annotate", function=name).json()["binaries"]] == ["[kernel]"]


def test_kernel_is_disassembled_from_its_image(kstrobe, start_collector, tmp_path):
    image = build(tmp_path, "-no-pie", "-Wl,--defsym=_stext=_start", name="vmlinux")
    code = [address for address, _, _ in disassemble(image, "mid")]
    frame = Frame(binary="[kernel]", offset=code[2] - addresses(image)["_stext"], kind=KERNEL, build_id=build_id(image))
    profile, collector = batch_of([([frame], 5)]).save(tmp_path / "profile"), start_collector()
    assert collector.ask("/v1/batches", profile.read_bytes()).status == 204
    kstrobe("symbols", "upload", "--server", collector.url, image)

    with WebServer(profile, "--symbols", image) as web:
        for server in web, collector:
            assert [(int(one["address"], 16), one["self"]) for one in listing_of(server, "mid [k]")["instructions"]] \
                == [(address, 5 * (address == code[2])) for address in code]


def test_names_that_fit_several_none_or_are_odd(serve):
    server = serve([(at_line("a.py", 1, name), 1) for name in ("Job.work", "Task.work", "<b>\x1b\u202e")])

    reply = server.ask("/v1/annotate", function="work").json()
    assert (reply["candidates"], reply["listing"]) == (["Job.work", "Task.work"], None)
    assert listing_of(server, r"<b>\x1b\u202e")["function"] == r"<b>\x1b\u202e"
    for parameters, status, message in [
            ({}, 400, "must name a function"), ({"function": "wor"}, 404, "these are like it:\nJob.work"),
            ({"function": b"\xff"}, 404, "no sampled"), ({"function": "Job.work", "where": "and"}, 400, "and"),
            ({"function": "Job.work", "where": "function == Task.work"}, 404, "no samples of timer that match"),
            ({"function": "Job.work", "path": "/etc/passwd"}, 400, "path")]:
        answer = server.ask("/v1/annotate", **parameters)
        assert answer.status == status and message in answer.body.decode(errors="replace"), parameters


def test_no_path_in_a_profile_leads_out_of_the_folders(serve, tmp_path):
    root = tmp_path / "root"
    (root / "inner").mkdir(parents=True)
    (tmp_path / "root-beside").mkdir()
    for name in "secret.py", "root-beside/secret.py", "root/.env":
        (tmp_path / name).write_text("secret\n")
        (tmp_path / name).chmod(0o644)
    (root / "inner/job.py").write_text("public\n")
    for link, target in {"out.py": "../secret.py", "whole.py": tmp_path / "secret.py", "up": "..", "env.py": ".env",
                         "beside.py": "../root-beside/secret.py", "loop.py": "loop.py",
                         "in.py": "inner/job.py"}.items():
        (root / link).symlink_to(target)
    os.mkfifo(root / "pipe.py")
    (root / "folder.py").mkdir()
    (root / "wide.py").write_text("secret\n", encoding="utf-16")
    with (root / "huge.py").open("w") as huge:
        huge.write("secret\n")
        huge.truncate(1 << 36)
    absent = [tmp_path / "secret.py", "../secret.py", "inner/../../secret.py", "../root-beside/secret.py", "out.py",
              "whole.py", "up/secret.py", "beside.py", "loop.py", f"/proc/self/root{tmp_path}/secret.py", "/",
              "a/" * 100_000 + "inner/job.py"]
    problems = dict.fromkeys(absent, "source-dir") | {
        "pipe.py": "not a file", "folder.py": "not a file", "huge.py": "over 32 MiB", "wide.py": "UTF-8",
        ".env": "not that of a source file", "env.py": "not that of a source file"}
    present = ["/build/inner/job.py", "inner/absent/../job.py", "in.py"]
    server = serve([(at_line(path, 1), 1) for path in [*problems, *present]], folders=[root])

    listing = listing_of(server, "work")

    files = {file["path"]: file for file in listing["files"]}
    assert [path for path, cause in problems.items() if cause not in (files[str(path)]["problem"] or "")] == []
    assert {listing["files"][line["file"]]["path"]: line["text"] for line in listing["lines"] if line["text"]} == \
        dict.fromkeys(present, "public")
    assert sum(line["total"] for line in listing["lines"]) == len(files)
    assert (listing["language"], listing["instructions"], listing["code_problem"]) == ("python", [], None)


def test_without_folders_even_a_public_source_at_its_path_is_not_read(serve, tmp_path):
    binary = build(tmp_path)
    assert LAYERS.stat().st_mode & 0o004

    listing = listing_of(serve(everywhere_in(binary, "hot"), [binary]), "hot")

    assert listing["instructions"] and {line["text"] for line in listing["lines"]} == {None}
    assert "source-dir" in listing["files"][0]["problem"]


def test_lines_keep_their_numbers_however_the_file_was_saved(serve, tmp_path):
    dice, expected, stacks = random.Random(7), {}, []
    for name in (f"job{number}.py" for number in range(24)):
        lines = [dice.choice(["", "é <b>", "x" * 9]) for _ in range(dice.randrange(1, 120))] + ["last"]
        end = dice.choice(["\n", "\r\n", "\r"])
        (tmp_path / name).write_bytes((dice.choice(["", "\ufeff"]) + end.join(lines) + dice.choice(["", end])).encode())
        sampled = dice.sample(range(130), 4)
        stacks += [(at_line(name, number), 1) for number in sampled]
        expected |= {(name, number): None for number in sampled} | {
            (name, number): text for number, text in enumerate(lines, 1)
            if any(abs(number - one) <= 12 for one in sampled if one)}

    listing = listing_of(serve(stacks, folders=[tmp_path]), "work")

    assert [((listing["files"][line["file"]]["path"], line["number"]), line["text"])
            for line in listing["lines"]] == sorted(expected.items())


def test_long_lines_are_cut_and_too_many_files_or_lines_refused(serve, tmp_path):
    (tmp_path / "packed.js").write_text("a" * 10**7 + "\n" * 10**7)
    server = serve([(at_line("packed.js", 1), 1), *((at_line(f"{n}.py", 1, "spread"), 1) for n in range(40)),
                    *((at_line("a.py", n, "long"), 1) for n in range(20_001))], folders=[tmp_path])

    assert listing_of(server, "work")["lines"][0]["text"] == "a" * 500 + "…"
    assert sum("only 32 files" in file["problem"] for file in listing_of(server, "spread")["files"]) == 8
    assert "over 20000 lines" in server.ask("/v1/annotate", function="long").text


def test_hosts_spool_is_annotated_as_a_file_is(kstrobe, tmp_path):
    binary = build(tmp_path)
    (tmp_path / "spool/pending").mkdir(parents=True)
    raw = batch_of(everywhere_in(binary, "hot")).save(tmp_path / "spool/pending/cpu.kstrobe")

    with WebServer("--dir", tmp_path / "spool", "--socket", tmp_path / "absent", "--source-dir", SOURCES) as web:
        assert_agrees(listing_of(web, "inner"), kstrobe("annotate", "inner", raw).stdout)


def test_binary_that_is_gone_leaves_lines_and_says_so(serve, tmp_path):
    binary = build(tmp_path)
    frame, = frames_at(binary, [disassemble(binary, "hot")[0][0]])
    frame.lines = (("hot", str(LAYERS), line_of("hot")),)
    build(tmp_path, "-O0")

    listing = listing_of(serve([([frame], 1)], [binary], [SOURCES]), "hot")

    assert listing["instructions"] == [] and re.search("no disassembly of .*symbols", listing["code_problem"])
    assert [line["text"] for line in listing["lines"] if line["total"]] == ["    outer(); /* @hot */"]


def test_debuginfod_gives_sources_once_and_only_by_its_route_for_them(serve, tmp_path):
    (tmp_path / "text").write_text("fetched\n")
    paths = ["/src/a b?#.c", "/src/../../../../metrics.c", "relative.c", "/src/" + "long" * 100 + ".c"]
    stacks = [([Frame((("work", path, 1),), "/bin/app", build_id="ab" * 20)], 1) for path in paths]
    with debuginfod({f"{'ab' * 20}/source{paths[0]}": tmp_path / "text"}) as (url, asked):
        server = serve(stacks, servers=url)

        first, second = listing_of(server, "work"), listing_of(server, "work")

    assert first == second and [line["text"] for line in first["lines"] if line["text"]] == ["fetched"]
    assert [file["origin"] for file in first["files"]] == [None, "debuginfod", None, None]
    assert [file["problem"] for file in first["files"] if "source-dir" not in (file["problem"] or "source-dir")] == []
    assert [path.removeprefix(f"/buildid/{'ab' * 20}/source") for path in asked
            if "debuginfo" not in path and "long" not in path] == ["/metrics.c", paths[0]]


def test_silent_debuginfod_is_named_and_then_left_alone(serve, monkeypatch):
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
    stacks = [([Frame((("work", f"/{name}.c", 1),), "/bin/app", build_id="ab" * 20)], 1) for name in "abc"]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        listing = listing_of(serve(stacks, servers=f"http://127.0.0.1:{silent.getsockname()[1]}"), "work")

        asked = []
        while select.select([silent], [], [], 0)[0]:
            with silent.accept()[0] as connection:
                asked.append(connection.recv(4096))

    assert [file["problem"] for file in listing["files"]] == ["debuginfod failed or timed out"] * 3
    assert sum(b"/source/" in request for request in asked) == 1


class Fleet:
    """A stripped program that was sampled at each instruction of main(), and whose path leads nowhere."""

    def __init__(self, folder, *flags):
        self.whole = build(folder, *flags, name="whole")
        self.stripped = build(folder, *flags)
        self.debug = split_off(self.stripped, folder / "app.debug")
        self.addresses = [address for address, _, _ in disassemble(self.whole, "main")]
        self.frames = frames_at(self.stripped, self.addresses)

    def send(self, collector):
        assert collector.ask("/v1/batches", batch_of([([frame], 1) for frame in self.frames]).framed()).status == 204

    def is_listed(self, listing):
        return [int(one["address"], 16) for one in listing["instructions"]] == self.addresses


def test_collector_has_code_and_sources_from_uploads_and_never_from_its_disk(collector, kstrobe, tmp_path):
    app = Fleet(tmp_path)
    app.send(collector)

    def upload(*words):
        return kstrobe("symbols", "upload", "--server", collector.url, *words).stdout

    upload(app.debug)
    assert "has its symbols, but not its code" in listing_of(collector, "main")["code_problem"]

    upload(app.stripped)
    listing = listing_of(collector, "main")
    assert app.is_listed(listing) and listing["files"][0]["origin"] is None
    assert "clock@plt" in [one["target"]["name"] for one in listing["instructions"] if one["target"]]

    (tmp_path / "old").mkdir()
    (tmp_path / "old/layers.c").write_text("old\n" * 60)
    assert "1 of its 1 source files sent" in upload(app.debug, "--source-dir", tmp_path / "old")
    assert {line["text"] for line in listing_of(collector, "main")["lines"]} == {"old"}

    upload(app.debug, "--source-dir", SOURCES)
    collector.kill()
    collector.start()
    listing = listing_of(collector, "main")
    assert listing["files"][0]["origin"] == "upload"
    assert "        mid(); /* @main */" in [line["text"] for line in listing["lines"]]


def test_unstripped_build_lends_its_code_unless_the_config_keeps_none(start_collector, kstrobe, tmp_path):
    app, problems = Fleet(tmp_path), []
    for keeps in True, False:
        collector = start_collector(symbols={"keep-code": keeps})
        app.send(collector)
        kstrobe("symbols", "upload", "--server", collector.url, app.whole)
        listing = listing_of(collector, "main")
        assert app.is_listed(listing) == keeps
        problems.append(listing["code_problem"])

    assert problems[0] is None and "keep-code is off" in problems[1]


@pytest.mark.parametrize("is_same", [True, False])
def test_collector_takes_all_from_debuginfod_but_no_other_builds_code(start_collector, tmp_path, is_same):
    flag = "-Wl,--build-id=0x" + "cd" * 20
    app, other = Fleet(tmp_path / "app", flag), Fleet(tmp_path / "other", flag, "-falign-functions=256")
    for frame in app.frames:
        frame.lines = (("main", str(LAYERS), line_of("main")),)
    files = {"debuginfo": app.debug, "executable": (app if is_same else other).whole, f"source{LAYERS}": LAYERS}
    with debuginfod({f"{build_id(app.whole)}/{route}": file for route, file in files.items()}) as (url, asked):
        collector = start_collector(symbols={"debuginfod": url})
        app.send(collector)

        listing = listing_of(collector, "main")

        assert listing_of(collector, "main") == listing and len(asked) == 3
    assert app.is_listed(listing) if is_same else "not of the build that was sampled" in listing["code_problem"]
    assert listing["files"][0]["origin"] == "debuginfod"


def test_bad_sources_and_folders_are_refused(start_collector, kstrobe, collector_program, tmp_path):
    for right in "read", "control":
        (tmp_path / right).write_text(f"{right}-0123456789abcdef\n")
    collector = start_collector(**{"token-files": {right: str(tmp_path / right) for right in ("read", "control")}})
    app, control = Fleet(tmp_path), ("--server", collector.url, "--token-file", tmp_path / "control")

    def put(body, right="control"):
        return collector.ask(f"/v1/symbols/sources/{app.frames[0].file_id}", body, method="PUT",
                             headers={"Authorization": f"Bearer {right}-0123456789abcdef"},
                             build_id=build_id(app.whole)).status

    assert put(b"a.c\0text\0") == 404
    kstrobe("symbols", "upload", *control, app.stripped)
    assert [put(body) for body in (b"", b"a.c\0", b"a.c\0text", b"a.c\0text\0")] == [400, 400, 400, 204]
    assert put(b"a.c\0text\0", "read") == 403
    assert collector.ask("/v1/annotate", function="main").status == 401
    for words in ("symbols", "upload", *control, app.whole), ("web",):
        assert "--source-dir takes a folder" in kstrobe(*words, "--source-dir", app.whole, check=False).stderr
    with pytest.raises(AssertionError, match="source-dirs takes a folder, and .*/collector.*/absent is none"):
        start_collector(symbols={"source-dirs": "absent"})
