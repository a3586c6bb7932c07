# SPDX-License-Identifier: GPL-2.0
"""Debug data that lies apart from its binary, the cache of indexes, and files that are out to do harm."""

import os
import random
import re
import resource
import shutil
import socket
import struct
import threading
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from batches import KERNEL, Frame
from binaries import (BARE, INLINED, SOURCES, Profile, addresses, build, build_id, by_build_id, disassemble, file_id,
                      frames_at, keep_symbols_in_gnu_debugdata, name_frames, run, split_off)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KSTROBE_SYMBOL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("KSTROBE_DEBUG_PATH", f"/nowhere::{tmp_path}/debug")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "cache"


@pytest.fixture
def app(tmp_path):
    return build(tmp_path / "bin")


def has_no_names(profile, *options):
    return all(frame.startswith("app+0x") for frame in profile.hottest(*options)[-3:])


@pytest.mark.parametrize("place", ["bin/app.debug", "bin/.debug/app.debug", "debug{folder}/app.debug"])
@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)])
def test_by_debuglink(kstrobe, tmp_path, place, flags):
    binary = build(tmp_path / "bin", *flags)
    split_off(binary, tmp_path / place.format(folder=binary.parent), link=True)

    Profile(kstrobe, tmp_path, binary).assert_has_all_of_layers()


@pytest.mark.parametrize("compression", ["none", "zlib", "zstd"])
def test_by_build_id(kstrobe, tmp_path, app, compression):
    split_off(app, by_build_id(tmp_path / "debug", app), f"--compress-debug-sections={compression}")

    Profile(kstrobe, tmp_path, app).assert_has_all_of_layers()


@pytest.mark.parametrize("identity", ["sha1", "none", "0x0123456789abcdef"])
def test_debug_file_of_another_build_is_refused(kstrobe, tmp_path, identity):
    binary = build(tmp_path / "bin", f"-Wl,--build-id={identity}")
    other = build(tmp_path / "other", f"-Wl,--build-id={identity}", "-DHOT=hot_b", "-O0")
    split_off(other, split_off(binary, tmp_path / "bin/app.debug", link=True))

    profile = Profile(kstrobe, tmp_path, binary)

    assert has_no_names(profile)
    assert "app.debug is from another build" in profile.notices


def test_too_long_a_debug_path_is_refused(kstrobe, tmp_path, app, monkeypatch):
    frames = frames_at(app, [addresses(app)["hot"]])
    monkeypatch.setenv("KSTROBE_DEBUG_PATH", "/nowhere:" * 456)

    names, notices = name_frames(kstrobe, frames, app.parent)

    assert names == [("hot",)] and notices.count("KSTROBE_DEBUG_PATH has over 4095 bytes") == 1


def test_symbols_in_gnu_debugdata(kstrobe, tmp_path, app):
    keep_symbols_in_gnu_debugdata(app)

    assert Profile(kstrobe, tmp_path, app).hottest() == BARE


@pytest.mark.parametrize("shared_is_there", [True, False])
def test_after_dwz(kstrobe, tmp_path, app, shared_is_there):
    shared = tmp_path / "shared.debug"
    run("dwz", "-m", shared, app, build(tmp_path / "other", "-DHOT=hot_b"))
    assert "outer" in run("readelf", "-p", ".debug_str", shared)
    split_off(app, by_build_id(tmp_path / "debug", app), "--compress-debug-sections")
    if not shared_is_there:
        shutil.copy(tmp_path / "other/app", shared)

    profile = Profile(kstrobe, tmp_path, app)

    if shared_is_there:
        profile.assert_has_all_of_layers()
    else:
        assert profile.hottest() == BARE and "shared.debug" in profile.notices


def test_dwo_file_that_moved_with_its_binary(kstrobe, tmp_path):
    build(tmp_path / "built", "-gsplit-dwarf", f"-fdebug-prefix-map={tmp_path}/built=.")
    (tmp_path / "built").rename(tmp_path / "moved")

    Profile(kstrobe, tmp_path, tmp_path / "moved/app").assert_has_all_of_layers()


def test_dwo_file_of_another_build_is_refused(kstrobe, tmp_path):
    binary = build(tmp_path / "bin", "-gsplit-dwarf")
    build(tmp_path / "other", "-gsplit-dwarf", "-DHOT=hot_b")
    shutil.copy(next((tmp_path / "other").glob("*.dwo")), binary.parent)

    profile = Profile(kstrobe, tmp_path, binary)

    assert profile.hottest() == BARE
    assert ".dwo is missing or from another build" in profile.notices


def test_pipe_in_a_debug_files_place_is_not_opened(kstrobe, tmp_path, app):
    debug_file = split_off(app, tmp_path / "bin/app.debug", link=True)
    debug_file.unlink()
    os.mkfifo(debug_file)

    assert has_no_names(Profile(kstrobe, tmp_path, app, timeout=30))


@pytest.mark.parametrize("flags", [(), ("-fuse-ld=lld",), ("-fuse-ld=mold",), ("-no-pie",), ("-m32",)])
def test_raw_recording_is_named_later_from_other_folders(kstrobe, tmp_path, flags):
    binary = build(tmp_path / "bin", *flags)
    (tmp_path / "whole/deep").mkdir(parents=True)
    shutil.copy(binary, tmp_path / "whole/deep/renamed")
    split_off(binary, tmp_path / "debug-only/x")
    profile = Profile(kstrobe, tmp_path, binary, flags=["--raw"])
    binary.parent.rename(tmp_path / "stripped")

    assert has_no_names(profile)
    profile.assert_has_all_of_layers("--symbols", tmp_path / "whole")
    profile.assert_has_all_of_layers("--symbols", tmp_path / "debug-only")
    profile.assert_has_all_of_layers("--symbols", tmp_path / "stripped", "--symbols", tmp_path / "debug-only/x")


def test_kernel_is_named_later_from_its_image(kstrobe, tmp_path):
    image = build(tmp_path, "-no-pie", "-Wl,--defsym=_stext=_start", name="vmlinux")
    places = addresses(image)
    frame = Frame(binary="[kernel]", offset=places["mid"] - places["_stext"], kind=KERNEL, build_id=build_id(image))

    names, _ = name_frames(kstrobe, [frame, replace(frame, build_id="0123")], tmp_path, "--lines")

    assert names[0][0].startswith(f"mid ({SOURCES}/layers.c:")
    assert names[1] == (f"[kernel]+{frame.offset:#x}_[k]",)


def test_symbols_folder_with_another_build_or_none(kstrobe, tmp_path, app):
    profile = Profile(kstrobe, tmp_path, app, flags=["--raw"])
    build(app.parent, "-DHOT=hot_b")

    assert has_no_names(profile, "--symbols", app.parent)
    assert re.search(f"no usable file of the same build as.* {app}", profile.notices)
    missing = kstrobe("report", profile.path, "--symbols", tmp_path / "nowhere", check=False)
    assert (missing.returncode, missing.stdout) == (1, "") and "nowhere: No such file" in missing.stderr


def test_two_builds_with_one_build_id_keep_their_own_names(kstrobe, tmp_path):
    binaries = [build(tmp_path / name, "-g0", "-Wl,--build-id=0xabcdef01", f"-DHOT=hot_{name}") for name in "ab"]
    frames = [frames_at(binary, [addresses(binary)[f"hot_{binary.parent.name}"]])[0] for binary in binaries]

    assert name_frames(kstrobe, frames, tmp_path)[0] == [("hot_a",), ("hot_b",)]
    assert name_frames(kstrobe, frames, tmp_path / "a")[0] == [("hot_a",), (f"app+{frames[1].offset:#x}",)]


def test_cache_follows_debug_files_and_mends_damage(kstrobe, tmp_path, app, cache):
    place = by_build_id(tmp_path / "debug", app)
    place.parent.mkdir(parents=True)
    debug_file = split_off(app, tmp_path / "aside")
    index = cache / f"{file_id(app)}.index"
    assert has_no_names(Profile(kstrobe, tmp_path, app))

    debug_file.rename(place)
    Profile(kstrobe, tmp_path, app).assert_has_all_of_layers()

    index.write_bytes(index.read_bytes().replace(b"inner\0", b"wrong\0"))
    Profile(kstrobe, tmp_path, app).assert_has_all_of_layers()

    place.unlink()
    Profile(kstrobe, tmp_path, shutil.copy(app, tmp_path / "copy")).assert_has_all_of_layers()


def test_cache_is_bounded_and_leaves_other_files(kstrobe, tmp_path, app, cache):
    cache.mkdir()
    for age, name in enumerate([f"{'a' * 32}.index", f"{'b' * 32}.index", "not-ours"]):
        (cache / name).touch()
        os.truncate(cache / name, 600 << 20)
        os.utime(cache / name, (1000 - age, 1000 - age))

    Profile(kstrobe, tmp_path, app)

    assert [(cache / name).exists() for name in (f"{'a' * 32}.index", f"{'b' * 32}.index", "not-ours")] == [1, 0, 1]


def test_cache_that_cannot_be_written_costs_no_names(kstrobe, tmp_path, app, cache):
    cache.touch()

    Profile(kstrobe, tmp_path, app).assert_has_all_of_layers()


def sections(binary):
    """Each one's number, offset and size, by name."""
    rows = re.findall(r"\[ *(\d+)\] (\S+) +\S+ +\w+ (\w+) (\w+)", run("readelf", "-SW", binary))
    return {name: (int(number), int(offset, 16), int(size, 16)) for number, name, offset, size in rows}


def test_malformed_files_cost_only_their_own_names(kstrobe, tmp_path, app):
    code = frames_at(app, [address for address, _, _ in disassemble(app, "hot")])
    sound, dice = app.read_bytes(), random.Random(5)
    parts = [(0, 800), (len(sound) - 2400, 2400), *(place[1:] for name, place in sections(app).items()
                                                    if re.match(r"\.(debug|symtab|dynsym|rela|plt)", name))]
    frames = []
    for number in range(120):
        data, (start, size) = bytearray(sound), parts[number % len(parts)]
        for _ in range(dice.choice([1, 4, 30])):
            data[start + dice.randrange(size)] = dice.choice([0, 0x7f, 0x80, 0xff, dice.randrange(256)])
        damaged = app.with_name(f"damaged-{number}")
        damaged.write_bytes(data if number % 10 else data[:dice.randrange(len(data))])
        frames.append(replace(code[len(code) // 2], binary=str(damaged), file_id=file_id(damaged), build_id=""))

    names, notices = name_frames(kstrobe, frames + code, app.parent)

    assert INLINED[2:] in names[len(frames):] and all(name[0] == "hot" for name in names[len(frames):])
    assert "its DWARF is damaged" in notices and f"symbols of {app}:" not in notices


def test_dwarf_that_expands_past_the_limit_leaves_the_symbols(kstrobe, tmp_path):
    binary = build(tmp_path / "bin", "-gz=zlib")
    data = bytearray(binary.read_bytes())
    struct.pack_into("<Q", data, sections(binary)[".debug_info"][1] + 8, 3 << 30)
    binary.write_bytes(data)

    profile = Profile(kstrobe, tmp_path, binary)

    assert profile.hottest() == BARE
    assert "over the limit of 1024 MiB" in profile.notices


def test_worker_that_runs_out_of_memory_leaves_the_symbols(kstrobe, tmp_path):
    binary = build(tmp_path / "bin", "-Wl,--compress-debug-sections=zstd")
    data = bytearray(binary.read_bytes())
    struct.pack_into("<Q", data, sections(binary)[".debug_info"][1] + 8, 1000 << 20)
    binary.write_bytes(data)

    def cramped(*arguments, **options):
        return kstrobe(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (900 << 20,) * 2),
                       **options)

    names, notices = name_frames(cramped, frames_at(binary, [addresses(binary)["hot"]]), binary.parent, "--lines")

    assert names == [("hot",)] and "MiB of memory" in notices


def test_large_dwarf_takes_the_slow_lane_though_the_binary_is_deleted(kstrobe, tmp_path):
    (tmp_path / "large.c").write_text(f'#include "{SOURCES}/layers.c"\nint {"x" * (2 << 20)};\n')
    binary = build(tmp_path / "bin", source=tmp_path / "large.c")

    Profile(kstrobe, tmp_path, "sh", "-c", f"{binary} 600; rm {binary}").assert_has_all_of_layers()


@pytest.mark.parametrize("milliseconds", [20, 300])
def test_binary_that_is_cut_short_costs_no_other_names(kstrobe, tmp_path, app, milliseconds):
    other = build(tmp_path / "other", "-DHOT=hot_b", name="later")

    profile = Profile(kstrobe, tmp_path, "sh", "-c", f"{app} {milliseconds}; truncate -s 4500 {app}; {other}")

    assert profile.stacks()["main", "mid", "hot_b", "outer", "inner"] > 50e6
    assert {row.split()[-1] for row in kstrobe("report", profile.path, "--by", "binary").stdout.splitlines()
            if row} >= {str(app), str(other)}


def workers_below(pid):
    """The status and limits of each. Threads and processes may end meanwhile."""
    for task in os.listdir(f"/proc/{pid}/task"):
        with suppress(OSError):
            for child in Path(f"/proc/{pid}/task/{task}/children").read_text().split():
                if Path(f"/proc/{child}/comm").read_text() == "kstrobe-index\n":
                    yield Path(f"/proc/{child}/status").read_text() + Path(f"/proc/{child}/limits").read_text()
                    yield from workers_below(child)


def test_debuginfod_and_the_privileges_of_the_worker_that_waits_for_it(kstrobe, tmp_path, app, monkeypatch):
    content, wanted, workers = split_off(app, tmp_path / "served").read_bytes(), build_id(app), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path != f"/buildid/{wanted}/debuginfo":
                return self.send_error(404)
            with open(tmp_path / "pid") as file:
                workers.extend(workers_below(int(file.read())))
            self.send_response(200)
            self.send_header("Content-Length", len(content))
            self.end_headers()
            self.wfile.write(content)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "60")
        try:
            profile = Profile(kstrobe, tmp_path, "sh", "-c", f"echo $PPID >{tmp_path}/pid; exec {app}")
        finally:
            server.shutdown()

    profile.assert_has_all_of_layers()
    assert profile.notices == ""
    assert any(re.search(r"Seccomp:\t2.*Max cpu time +120 .*Max address space +2147483648 ", worker, re.S)
               for worker in workers)
    limited = [worker for worker in workers if "2147483648" in worker]
    assert all("Uid:\t0\t" not in worker and "CapPrm:\t0000000000000000" in worker and "NoNewPrivs:\t1" in worker
               for worker in limited)


def test_silent_debuginfod_costs_one_time_out_and_no_sample(kstrobe, tmp_path, monkeypatch):
    binary = build(tmp_path / "bin", "-g0")
    later = build(tmp_path / "later", "-g0", "-DHOT=hot_b")
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{listener.getsockname()[1]}")
        # The second binary comes after the indexer has rested.
        profile = Profile(kstrobe, tmp_path, "sh", "-c", f"{binary} 500; sleep 3; {later}", flags=["--window", "200ms"],
                          timeout=45)
        listener.setblocking(False)
        listener.accept()[0].close()
        with pytest.raises(BlockingIOError):
            listener.accept()

    assert profile.stacks()[BARE] > 0.3e9
    assert profile.notices.count("debuginfod failed or timed out") == 1 and "lost" not in profile.notices
