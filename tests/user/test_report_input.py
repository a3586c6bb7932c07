# SPDX-License-Identifier: GPL-2.0
"""`kstrobe report`: what it reads, sums and refuses."""

import gzip
import json
import resource
from pathlib import Path

import pytest

from batches import TYPICAL_FOLDED, Builder, Frame, message_class, typical, zstd

MIB = 1 << 20


def batch(name, weight=1, **labels):
    return Builder(**labels).series().add([name], weight, thread="t")


@pytest.fixture
def folded(kstrobe):
    """The output and messages for bytes on standard input."""
    def run(data, *options):
        result = kstrobe("report", "-", "--format", "folded", *options, input=data, text=False)
        return result.stdout.decode(), result.stderr.decode()
    return run


@pytest.fixture
def refusal(kstrobe):
    def run(data):
        result = kstrobe("report", "-", input=data, text=False, check=False)
        assert (result.returncode, result.stdout) == (1, b"")
        return result.stderr.decode()
    return run


@pytest.mark.parametrize("pack", [
    lambda a, b: a.framed() + b.framed(),
    lambda a, b: a.plain() + b.plain(),
    lambda a, b: zstd(a.plain() + b.plain()),
    lambda a, b: gzip.compress(a.framed()) + gzip.compress(b.framed()),
], ids=["file", "stream", "stream through zstd", "gzipped"])
def test_batches_in_any_wrapping(folded, pack):
    assert folded(pack(batch("f", 2), batch("g", 3))) == ("t;f 2\nt;g 3\n", "")


@pytest.mark.parametrize("pack", [Builder.framed, Builder.plain])
def test_batches_after_a_cut_one_are_kept(folded, pack):
    output, messages = folded(pack(batch("f")) + pack(batch("lost"))[:40] + pack(batch("g")))
    assert output == "t;f 1\nt;g 1\n"
    assert "cut or damaged" in messages and "Whole batches kept: 2; bytes skipped: 40" in messages


@pytest.mark.parametrize("damage", [bytes(4096), b"some text\n"], ids=["zeros", "text"])
def test_damage_at_the_very_start(folded, damage):
    output, messages = folded(damage + batch("f").framed())
    assert output == "t;f 1\n" and "the batch at byte 0 cannot be read" in messages


@pytest.mark.parametrize("data", [
    b"\xef\xbb\xbfmy app;operator new(int, char);read_[k] 12\r\n\r\nmy app;main 3\r\n",
    b"\n\n  my app;operator new(int, char);read_[k]\t12 \n \nmy app;main   3",
    b"my app;main 1\nmy app;operator new(int, char);read_[k] 12\n\xef\xbb\xbfmy app;main 2\n",
    gzip.compress(b"my app;operator new(int, char);read_[k] 12\nmy app;main 3\n"),
], ids=["from Windows", "typed", "joined", "gzipped"])
def test_folded_as_people_save_it(folded, data):
    assert folded(data) == ("my app;main 3\nmy app;operator new(int, char);read_[k] 12\n", "")


def test_folded_with_two_columns_of_numbers_gets_a_warning(folded):
    assert "ends in two numbers" in folded(b"a;b 10 20\na;c 0 7\n")[1]
    assert folded(b"a;job 10 20\na;c 7\n") == ("a;c 7\na;job 10 20\n", "")


@pytest.mark.parametrize("thread", ["PERFILE", "{", "\x01\x02", "\u00e9t\u00e9"])
def test_folded_is_known_whatever_it_begins_with(kstrobe, thread):
    report = json.loads(kstrobe("report", "-", "-f", "json", "--by", "thread", input=f"{thread};f 1\n").stdout)
    assert [row["thread"] for row in report["rows"]] == [thread]


@pytest.mark.parametrize("data, message", [
    (b"", "standard input is empty"),
    (b"\r\n\n", "empty but for blank lines"),
    (b"PERFILE2" + bytes(100), "is perf.data; fold it first"),
    (Path("/proc/self/exe").read_bytes()[:4096], "an ELF program"),
    ("a;b 1\n".encode("utf-16"), "UTF-16"),
    (b'{"samples": 1}', "JSON"),
    (b"a;b 1\na;b\n", "line 2: it does not end in a space and a number"),
    (b"a;b 1.5\n", "line 1: '1.5' is not a whole number"),
    (b"a;b -1\n", "line 1: '-1' is not a whole number"),
    (b"a;b 18446744073709551616\n", "is not a whole number from 0 to"),
    (b"a;b 1\ra;c 2\r", "carriage return"),
    (gzip.compress(b"a;b 1\n" * 9)[:-4], "gzip data in standard input is cut short"),
    (bytes(range(256)), "not kstrobe batches or folded stacks, and cannot be read as pprof"),
    (zstd(b"a;b 1\n"), "holds no whole kstrobe batch"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_is_no_profile_is_named(refusal, data, message):
    assert message in refusal(data)


@pytest.mark.parametrize("spoil, message", [
    (lambda m: m.series[0].stack.__setitem__(0, 99), "refers to stack 99"),
    (lambda m: m.series[0].label_set.__setitem__(0, 99), "refers to label set 99"),
    (lambda m: m.series[0].weight.append(1), "differ in length"),
    (lambda m: m.locations.kind.pop(), "differ in length"),
    (lambda m: m.lines.start_line.append(1), "differ in length"),
    (lambda m: m.stacks.caller_distance.__setitem__(0, 1), "caller lies before"),
    (lambda m: m.lines.caller.__setitem__(0, 1), "refers to line 1"),
    (lambda m: m.functions.name.__setitem__(0, 2**32 - 1), "refers to string"),
    (lambda m: m.label_sets[1].labels.append(m.label_sets[1].labels[0]), "one key twice"),
    (lambda m: m.ClearField("id"), "no id"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_batch_that_contradicts_itself(refusal, spoil, message):
    builder = typical()
    spoil(builder.message)
    assert message in refusal(builder.framed())


def test_limits(refusal):
    assert "limit of 256 MiB" in refusal(b"\xff\xff\xff\xff\x07\x0a\x10" + bytes(16))
    assert "limit of 256 MiB" in refusal(zstd(bytes(300 * MIB), "-1"))
    assert "limit of 256 MiB" in refusal(zstd(bytes(300 * MIB), "-1", f"--stream-size={300 * MIB}"))
    assert "limit of 256 MiB for a gzip file" in refusal(gzip.compress(bytes(MIB)) * 300)
    assert "limit of 16 MiB" in refusal(b"a;" * 9 * MIB + b" 1\n")
    assert "limit of 1024" in refusal(Builder().series().add([Frame((("f", "", 0),) * 1025)], 1).framed())


def with_events(count):
    builder = Builder()
    for number in range(count):
        builder.series(f"e{number}").add(["g"], 1, thread="t")
    return builder


def with_labels(count):
    return Builder().series().add(["g"], 1, thread="t", **{f"k{number}": 1 for number in range(count - 1)})


@pytest.mark.parametrize("make, event, message", [(with_events, "e255", "more series than the limit of 256"),
                                                  (with_labels, "timer", "more labels than the limit of 256")])
def test_a_batch_with_too_many_events_or_labels_is_skipped(folded, make, event, message):
    assert folded(make(256).framed(), "--event", event) == ("t;g 1\n", "")

    output, messages = folded(make(257).framed() + batch("f").framed())
    assert output == "t;f 1\n" and message in messages


def test_a_sum_of_too_many_events_is_refused(refusal):
    assert "more events than the limit of 256" in refusal(with_events(256).framed() + batch("f").framed())


def chained(depth):
    builder = batch("f")
    builder.message.stacks.caller_distance.extend([1] * (depth - 1))
    builder.message.stacks.location.extend([1] * (depth - 1))
    builder.message.series[0].stack[0] = depth
    return builder.framed()


def test_a_stack_has_a_limit_in_each_format(kstrobe, refusal, folded):
    pprof = kstrobe("report", "-", "-f", "pprof", input=chained(65536), text=False).stdout
    message = message_class("pprof/profile.proto", "Profile").FromString(gzip.decompress(pprof))
    message.sample[0].location_id.append(message.location[0].id)

    assert folded(pprof)[0] == "t" + ";f" * 65536 + " 1\n"
    for content in (chained(65537), message.SerializeToString(), b"t" + b";f" * 65537 + b" 1\n",
                    b"heap_v2/1\n@" + b" 0x10" * 65537 + b"\n  t*: 1: 8 [0: 0]\n\nMAPPED_LIBRARIES:\n"):
        assert "a stack is deeper than the limit of 65536 frames" in refusal(content)


@pytest.mark.parametrize("head", [b"heap_v2/512" + b"\n" * MIB, b"\x08"], ids=["jemalloc", "pprof"])
def test_a_file_that_is_read_whole_has_a_limit(kstrobe, tmp_path, head):
    with open(tmp_path / "sparse", "wb") as file:
        file.write(head)
        file.truncate(256 * MIB + 1)

    assert "larger than the limit of 256 MiB" in kstrobe("report", tmp_path / "sparse", check=False).stderr


def test_a_file_of_bombs_is_given_up(folded):
    output, messages = folded(batch("f").framed() + zstd(bytes(100 * MIB), "-1") * 10_000)
    assert output == "t;f 1\n" and "more damage than the limit" in messages


def test_a_missing_file_is_named(kstrobe, tmp_path):
    assert "no kstrobe.out here" in kstrobe("report", cwd=tmp_path, check=False).stderr
    result = kstrobe("report", typical().save(tmp_path / "a"), "absent", cwd=tmp_path, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "cannot open absent: No such file" in result.stderr


def test_a_folder_means_its_batch_files(kstrobe, tmp_path):
    result = kstrobe("report", tmp_path, check=False)
    assert result.returncode == 1 and "is a folder, and no *.kstrobe file" in result.stderr

    batch("f").save(tmp_path / "1.kstrobe")
    batch("g").save(tmp_path / "2.kstrobe")
    batch("other").save(tmp_path / "other.out")
    (tmp_path / "3.kstrobe").write_bytes(batch("cut").framed()[:30])
    (tmp_path / "4.kstrobe").touch()
    result = kstrobe("report", tmp_path, "--format", "folded")
    assert result.stdout == "t;f 1\nt;g 1\n"
    assert "3.kstrobe" in result.stderr and "4.kstrobe" not in result.stderr


def test_a_batch_seen_twice_counts_once(kstrobe, tmp_path):
    path = typical().save(tmp_path / "a")
    result = kstrobe("report", path, path, "--format", "folded")
    assert result.stdout == TYPICAL_FOLDED and "counted once" in result.stderr


def test_hosts_stay_apart_in_a_sum(folded):
    data = b"".join(batch("f", weight, host=host).framed() for host, weight in [("a", 1), ("a", 2), ("b", 4), ("a", 8)])
    assert folded(data, "--by", "host")[0] == "a;f 11\nb;f 4\n"


def test_one_event_from_two_sources_is_summed(kstrobe):
    data = batch("f", 2).framed() + Builder().series(source="perf").add(["f"], 3).framed()
    report = json.loads(kstrobe("report", "-", "--format", "json", input=data, text=False).stdout)
    assert (report["weight"], report["source"], report["duration_ns"]) == (5, "module+perf", 2 * 10**9)


@pytest.mark.parametrize("stretches, seconds", [
    ([("a", 10, 10), ("a", 3, 5), ("a", 0, 10), ("a", 18, 5)], 23),
    ([("a", 0, 10), ("a", 60, 10)], 20),
    ([("a", 0, 10), ("b", 0, 10), ("a", 5, 10)], 25),
    ([("", 0, 10), ("", 0, 10), ("a", 0, 10)], 30),
])
def test_time_that_overlaps_on_one_host_counts_once(kstrobe, tmp_path, stretches, seconds):
    for number, (host, start, duration) in enumerate(stretches):
        builder = Builder(duration * 10**9, host=host, run=f"profile-{number}").series().add(["f"], 1)
        builder.message.start_unix_ns += start * 10**9
        builder.save(tmp_path / f"{number}.kstrobe")

    for command in ["report", tmp_path], ["query", "--since", "10000d", "--dir", tmp_path]:
        assert json.loads(kstrobe(*command, "--format", "json").stdout)["duration_ns"] == seconds * 10**9


def test_sums_stop_at_the_limit(folded):
    output, messages = folded(b"".join(batch("f", 2**64 - 1).framed() for _ in range(2)))
    assert output == f"t;f {2**63 - 1}\n" and "stopped at the limit" in messages


@pytest.mark.parametrize("value, weight, samples", [("weight", 10**9 + 5, 100), ("samples", 10**9, 105)])
def test_folded_joins_the_one_event_beside_it(kstrobe, tmp_path, value, weight, samples):
    result = kstrobe("report", "-", typical().save(tmp_path / "a"), "-f", "json", "--value", value, input="app;f 5\n")
    report = json.loads(result.stdout)
    assert (report["weight"], report["samples"], report["unit"]) == (weight, samples, "nanoseconds")
    assert "folded stacks state no unit" in result.stderr


def test_folded_beside_two_events_stays_apart_until_one_is_picked(kstrobe, tmp_path):
    path = batch("f", 10).series("cycles", "cycles").add(["f"], 100, thread="t").save(tmp_path / "a")
    result = kstrobe("report", path, "-", "-f", "folded", input="t;f 1\n")
    assert result.stdout == "t;f 10\n" and "cycles, folded" in result.stderr
    assert kstrobe("report", path, "-", "-f", "folded", "-e", "cycles", input="t;f 1\n").stdout == "t;f 101\n"


def test_batches_are_not_held_in_memory(kstrobe, tmp_path):
    builder = batch("f" * MIB)
    for number in range(100):
        builder.message.id = number.to_bytes(16, "big")
        builder.save(tmp_path / f"{number}.kstrobe")

    result = kstrobe("report", tmp_path, "--format", "json",
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (40 * MIB, 40 * MIB)))
    assert json.loads(result.stdout)["samples"] == 100
