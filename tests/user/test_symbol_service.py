# SPDX-License-Identifier: GPL-2.0
"""The collector's symbol service, fed with batches that have file ids and offsets alone."""

import json
import random
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import pytest

from batches import Builder, message_class
from binaries import (addresses, build, build_id, disassemble, file_id, frames_at, line_of, name_frames, run,
                      split_off)
from debuginfods import debuginfod
from waiting import wait_for

NAMED = "app;main;mid;hot;outer;inner 7\n"


class Shipped:
    """A stripped program, its debug file, and a raw stack that ends in its loop."""

    def __init__(self, folder, *flags, hot="hot", binary=None):
        self.binary = binary or build(folder / "bin", f"-DHOT={hot}", *flags)
        calls = [next(at for at, mnemonic, target in disassemble(self.binary, caller)
                      if mnemonic == "call" and f"<{callee}>" in target)
                 for caller, callee in (("main", "mid"), ("mid", hot))]
        loop = next(at for at, mnemonic, _ in disassemble(self.binary, hot) if mnemonic == "lea")
        self.whole = shutil.copy(self.binary, folder / "whole")
        self.debug = split_off(self.binary, folder / "debug" / "app.debug")
        self.frames = frames_at(self.binary, [*calls, loop])
        self.unnamed = f"app;{';'.join(f'app+{frame.offset:#x}' for frame in self.frames)} 7\n"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return Shipped(tmp_path_factory.mktemp("app"))


def send(collector, *stacks, hours_ago=0):
    batch = Builder(host="alpha").series()
    batch.message.start_unix_ns = time.time_ns() - (hours_ago * 3600 + 2) * 10**9
    for frames in stacks:
        batch.add(frames, 7, thread="app", service="web")
    assert collector.ask("/v1/batches", batch.framed()).status == 204


def folded(collector, **parameters):
    answer = collector.ask("/v1/query", format="folded", **parameters)
    assert answer.status == 200, answer.text
    return answer.text


def notices(collector):
    return unquote(str(collector.ask("/v1/query").headers))


def question(frames, **fields):
    return {"file_id": frames[0].file_id, "build_id": frames[0].build_id, "path": frames[0].binary,
            "offsets": [frame.offset for frame in frames], **fields}


def ask_names(collector, *questions):
    request = message_class("kstrobe/v1/symbols.proto", "NamesRequest")(questions=questions)
    return collector.ask("/v1/symbols/names", request.SerializeToString())


def reply_to(collector, *questions):
    answer = ask_names(collector, *questions)
    assert answer.status == 200, answer.text
    return message_class("kstrobe/v1/symbols.proto", "NamesReply").FromString(answer.body)


@pytest.fixture
def upload(kstrobe):
    return lambda collector, *words, **options: kstrobe("symbols", "upload", "--server", collector.url, *words,
                                                        **options)


def test_late_debug_file_names_old_samples_and_schemas_then_apply(start_collector, store, app, upload, kstrobe,
                                                                  tmp_path):
    (tmp_path / "ours.schema").write_text("tag part = loop at function == hot\nremove function == outer\n")
    collector = start_collector(store=store, schemas=[str(tmp_path / "ours.schema")])
    send(collector, app.frames, hours_ago=5)
    assert collector.ask("/v1/upkeep", b"").status == 204

    def query(*options):
        return kstrobe("query", "--server", collector.url, "--since", "1d", *options)

    def listing(*options):
        return kstrobe("symbols", "list", "--server", collector.url, *options).stdout

    before = query("-f", "folded")
    assert before.stdout == app.unnamed and f"no symbols for frames of {app.binary}" in before.stderr
    assert [(row["name"], row["lacks"]) for row in json.loads(listing("-f", "json"))["missing"]] == [
        (str(app.binary), "symbols")]

    assert f"indexed  {app.debug}: all" in upload(collector, app.debug.parent).stdout

    after = query("-f", "folded", "--where", "part == loop")
    assert (after.stdout, after.stderr) == (
        "app;main;mid;hot;inner 7\n",
        "kstrobe: timer: matched 100.00% of 1 samples weighing 7 ns, where part == loop\n")
    assert f"layers.c:{line_of('mid')})" in query("-f", "folded", "--lines").stdout
    assert json.loads(query("-f", "json", "--by", "service", "--where", "function == inner").stdout)["weight"] == 7
    assert query("-f", "folded", "--schema", "allocation", "--where", "function == inner").stdout == after.stdout
    assert "Indexed: 1" in listing() and "Sampled and missing: 0" in listing()


def test_file_is_indexed_once_whoever_sends_it_and_outlasts_a_kill(collector, app, upload):
    with ThreadPoolExecutor(4) as pool:
        records = list(pool.map(lambda _: collector.ask("/v1/symbols/files/", app.debug.read_bytes()).json(), range(4)))
    assert sorted(record["is_new"] for record in records) == [False, False, False, True]

    collector.kill()
    collector.start()
    send(collector, app.frames)

    assert folded(collector) == NAMED
    assert "0 indexed, 1 known already" in upload(collector, app.debug).stdout
    assert "1 indexed, 0 known already" in upload(collector, "--again", app.debug).stdout
    assert not collector.ask("/v1/symbols/files/", app.debug.read_bytes(), again="false").json()["is_new"]
    collector.stop()
    collector.start()
    assert folded(collector) == NAMED


def test_second_collector_on_the_store_learns_of_an_upload(start_collector, cluster, app, upload):
    store = cluster.new_store()
    first, second = start_collector(store=store), start_collector(store=store)
    send(first, app.frames)
    assert folded(second) == app.unnamed

    upload(first, app.whole)

    wait_for(lambda: folded(second) == NAMED)


def test_answers_agree_with_local_naming_at_random_offsets(collector, app, upload, kstrobe):
    dice, start = random.Random(3), min(addresses(app.whole).values())
    frames = frames_at(app.binary, [start + dice.randrange(-16, 800) for _ in range(300)])
    upload(collector, app.debug)

    reply = reply_to(collector, question(frames))

    answer, = reply.answers
    names = iter(reply.strings[number - 1] for number in answer.frames[::4])
    remote = [tuple(reversed([next(names) for _ in range(depth)])) or (f"app+{frame.offset:#x}",)
              for depth, frame in zip(answer.depths, frames, strict=True)]
    assert remote == name_frames(kstrobe, frames, app.debug)[0]
    assert ("hot", "outer", "inner") in remote and 0 in answer.depths and answer.is_complete


def test_build_id_that_two_programs_share_names_neither_wrongly(start_collector, upload, tmp_path):
    collector = start_collector()
    one, other = (Shipped(tmp_path / hot, "-Wl,--build-id=0x" + "ab" * 20, *flags, hot=hot)
                  for hot, flags in (("hot", []), ("hot_b", ["-falign-functions=256"])))
    send(collector, one.frames, other.frames)

    upload(collector, one.debug)
    assert sorted(folded(collector).splitlines(True)) == sorted([one.unnamed, other.unnamed])
    assert "other files have the same build id" in notices(collector)

    upload(collector, one.binary, other.binary, other.debug)
    assert sorted(folded(collector).splitlines(True)) == sorted([NAMED, NAMED.replace("hot", "hot_b")])


def test_debug_files_after_dwz_get_their_shared_file(start_collector, upload, tmp_path):
    collector, binary = start_collector(), build(tmp_path / "bin")
    (tmp_path / "debug").mkdir()
    run("dwz", "-m", tmp_path / "debug/shared", binary, build(tmp_path / "other", "-DHOT=hot_b"))
    app = Shipped(tmp_path, binary=binary)
    send(collector, app.frames)

    assert "shared" in upload(collector, app.debug).stdout
    assert folded(collector) == "app;main;mid;hot 7\n"

    assert "2 indexed" in upload(collector, tmp_path / "debug").stdout
    assert folded(collector) == NAMED


def test_upload_says_what_it_cannot_use_and_takes_the_rest(start_collector, app, upload, kstrobe, tmp_path):
    collector, folder = start_collector(), tmp_path / "build"
    split_off(build(tmp_path / "anonymous", "-Wl,--build-id=none"), folder / "anonymous.debug")
    (folder / "cut").write_bytes(app.whole.read_bytes()[:5000])
    (folder / "notes.txt").write_text("no binary")
    (folder / "loop").symlink_to(".")
    shutil.copy(app.debug, folder / "odd &name=\x1b[2J")

    result = upload(collector, folder, tmp_path / "absent", check=False)

    assert result.returncode == 1 and "1 indexed, 0 known already, 3 failed, 2 other files" in result.stdout
    assert all(cause in result.stdout for cause in ("link with --build-id", "cut short", "No such file"))
    assert collector.ask("/v1/symbols").json()["indexed"][0]["name"] == f"{folder}/odd &name=\x1b[2J"
    assert "\x1b" not in result.stdout + kstrobe("symbols", "list", "--server", collector.url).stdout
    assert "not an ELF file" in upload(collector, folder / "notes.txt", check=False).stdout
    for words in [], ["upload"], ["list", "x"], ["list", "--again"]:
        assert kstrobe("symbols", "--server", collector.url, *words, check=False).returncode == 2


def test_bad_requests_are_refused_and_leave_nothing(start_collector, app):
    collector, asked = start_collector(), question(app.frames)

    assert collector.ask("/v1/symbols/files/", b"text").status == 422
    assert collector.ask("/v1/symbols/files/" + "0" * 32, app.debug.read_bytes()).status == 422
    assert collector.ask("/v1/symbols/files/../x", app.debug.read_bytes()).status == 400
    assert collector.ask(f"/v1/symbols/claims/{file_id(app.whole)}", app.whole.read_bytes()).status == 403
    assert collector.ask("/v1/symbols/names", b"\xff\xff").status == 400
    assert ask_names(collector, asked | {"file_id": "x"}).status == 400
    assert ask_names(collector, *[asked] * 257).status == 413
    assert ask_names(collector, asked | {"offsets": range(16385)}).status == 413
    assert collector.ask("/v1/symbols").json() == {"indexed": [], "missing": []}


def test_token_of_a_host_cannot_upload(start_collector, app, upload, tmp_path):
    for right in "send", "control":
        (tmp_path / right).write_text(f"{right}-0123456789abcdef\n")
    collector = start_collector(**{"token-files": {right: str(tmp_path / right) for right in ("send", "control")}})

    assert upload(collector, app.debug, "--token-file", tmp_path / "send", check=False).returncode == 1
    assert "1 indexed" in upload(collector, app.debug, "--token-file", tmp_path / "control").stdout


def test_one_host_is_asked_for_a_file_which_then_names_only_itself(start_collector, store, app):
    collector = start_collector(store=store, symbols={"ask-hosts": True})
    frames = frames_at(app.whole, [addresses(app.whole)["mid"]])
    route = f"/v1/symbols/claims/{file_id(app.whole)}"

    assert not reply_to(collector, question(frames)).answers[0].send
    with ThreadPoolExecutor(8) as pool:
        asked = pool.map(lambda _: reply_to(collector, question(frames, can_send=True)).answers[0].send, range(8))
        assert sum(asked) == 1
    assert collector.ask(route, app.debug.read_bytes()).status == 422
    assert collector.ask(route, app.whole.read_bytes()).json()["source"] == "host"

    send(collector, frames, app.frames)
    assert sorted(folded(collector).splitlines(True)) == [app.unnamed, "app;mid 7\n"]


def test_another_host_is_asked_once_a_claim_has_lapsed(start_collector, app):
    collector = start_collector(symbols={"ask-hosts": True, "claim": "1s"})

    def is_asked():
        return reply_to(collector, question(app.frames, can_send=True)).answers[0].send

    assert is_asked()
    wait_for(is_asked)


def test_debuginfod_is_asked_once_for_each_build(start_collector, store, app, tmp_path, monkeypatch):
    absent, mistaken = (Shipped(tmp_path / hot, hot=hot) for hot in ("hot_b", "hot_c"))
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "60")
    with debuginfod({f"{build_id(app.binary)}/debuginfo": app.debug,
                     f"{build_id(mistaken.binary)}/debuginfo": absent.debug}) as (url, asked):
        collector = start_collector(store=store, symbols={"debuginfod": url})
        send(collector, absent.frames, mistaken.frames)
        wait_for(lambda: folded(collector) and len(asked) >= 2 and "is not used" in collector.log)
        collector.stop()
        collector.start()

        send(collector, app.frames)
        wait_for(lambda: NAMED in folded(collector))

        assert absent.unnamed == mistaken.unnamed
        assert folded(collector) == absent.unnamed.replace(" 7", " 14") + NAMED
        assert sorted(asked) == sorted(f"/buildid/{build_id(one.binary)}/debuginfo" for one in (app, absent, mistaken))


@pytest.mark.parametrize("section, cause", [("{debuginfod: ftp://x}", "Symbols.debuginfod"),
                                            ("{cache: 1k}", "Symbols.cache"), ("{ask: yes}", "ask-hosts")])
def test_mistake_in_the_config_is_named(collector_program, tmp_path, section, cause):
    (tmp_path / "c.yaml").write_text(f"\ufeff\r\nSymbols: {section}\r\n")

    result = subprocess.run([collector_program, "--config", "c.yaml", "--check"], cwd=tmp_path, text=True,
                            capture_output=True, timeout=60)

    assert result.returncode == 2 and cause in result.stderr
