# SPDX-License-Identifier: GPL-2.0
"""Labels that programs give their threads: through our SDK, Polar Signals' ABI and OpenTelemetry's."""

import pytest

from compiling import SOURCES, compile_for, sdk_flags, sdk_folder
from recording import RECORD, Recording

SDK_MAGIC = 0x31c7e5b0d24f6b9a.to_bytes(8, "little")
SAMPLE = f"{RECORD} -e timer -F 299 --budget 50"
EXPORTED = "-Wl,--export-dynamic-symbol=custom_labels_*,--export-dynamic-symbol=otel_thread_ctx_v1"


def labels_by_function(guest, *keys):
    """The combinations of these labels that each function was the leaf with."""
    found = {}
    for row in Recording(guest.folder / "kstrobe.out").summary("function", *keys)["rows"]:
        if row["self"]:
            found.setdefault(row["function"], set()).add(tuple(row[key] for key in keys))
    return found


def check_sdk(guest):
    guest.run(f"{SAMPLE} -- ./program plain 0.4")
    found = labels_by_function(guest, "stage", "user", "app.pid")

    # kstrobe may still have been looking for the labels.
    assert found["first"] - {(None, None, None)} == {("one", -5, "forged")}
    assert found["second"] == found["child"] == {("zwölf", None, "forged")}
    assert found["other_thread"] == {("other", None, None)}
    assert found["bare"] == {(None, None, None)}


@pytest.mark.guests("6.12", "arm64")
@pytest.mark.parametrize("linking", ["shared", "archive", "static"])
def test_sdk_in_an_executable(guest, linking):
    flags = {"shared": sdk_flags(guest), "static": f"-static {sdk_flags(guest)}",
             "archive": sdk_flags(guest).replace("-lkstrobe-sdk", "-l:libkstrobe-sdk.a")}
    compile_for(guest, "program", f"labelled.c {flags[linking]}")
    check_sdk(guest)


@pytest.mark.guests("6.1", "arm64-6.12")
@pytest.mark.parametrize("library", ["libkstrobe-sdk.so", "libkstrobe-sdk.a"])
def test_sdk_in_a_library_that_is_loaded_late(guest, library):
    compile_for(guest, "plugin.so",
                f"labelled.c -DPLUGIN -shared -fPIC {sdk_flags(guest).replace('-lkstrobe-sdk', f'-l:{library}')}")
    compile_for(guest, "program", "load_plugin.c")
    check_sdk(guest)


def test_library_that_is_written_over_with_a_labelled_build(guest):
    flags = sdk_flags(guest).replace("-lkstrobe-sdk", "-l:libkstrobe-sdk.a")
    compile_for(guest, "plugin.so", f"labelled.c -DPLUGIN -shared -fPIC {flags}")
    compile_for(guest, "program", "load_plugin.c")
    image = (guest.folder / "plugin.so").read_bytes()
    (guest.folder / "bare.so").write_bytes(image.replace(SDK_MAGIC, bytes(len(SDK_MAGIC))))
    guest.run(f"""mkdir /tmp/over; cp program /tmp/over; cp bare.so /tmp/over/plugin.so
        {SAMPLE} -- sh -c 'cd /tmp/over; ./program plain 0.2; cat $OLDPWD/plugin.so >plugin.so; ./program plain 1'""")

    assert labels_by_function(guest, "stage")["other_thread"] == {(None,), ("other",)}


def test_sdk_through_ctypes(guest):
    library = sdk_folder(guest) / "libkstrobe-sdk.so.1"
    guest.run(f"{SAMPLE} --profiler cpu,requests -- python3 -S {SOURCES}/labelled.py {library}")
    recording = Recording(guest.folder / "kstrobe.out", event="timer")

    everything = recording.weight_under("handle")
    chosen = recording.stacks("--where", "stage == snake and user == 0x10000000000 and endpoint == /python")
    assert sum(stack.weight for stack in chosen if "handle" in stack.frames) > 0.7 * everything > 0
    assert Recording(guest.folder / "kstrobe.out", event="requests").weights("endpoint").keys() == {"/python"}


@pytest.mark.guests("6.12", "arm64-icount")
def test_labels_that_change_in_a_tight_loop_are_never_torn(guest):
    """Under -icount, an interrupt can come between any two instructions, and not only between blocks of them."""
    compile_for(guest, "program", f"labelled.c {sdk_flags(guest)}")
    guest.run(f"{RECORD} -e timer:u --unwind fp --budget 50 " +
              ("-F 20k -- ./program flicker 0.3" if guest.icount else "-F 2k -- ./program flicker 2"))
    recording = Recording(guest.folder / "kstrobe.out")

    texts, numbers = (recording.weights(key).keys() - {None} for key in ("text", "number"))
    assert texts <= {chr(ord("0") + i) * (i + 1) for i in range(62)} and len(texts) > 50
    assert numbers <= {0x0101010101010101 * i for i in range(101)} and len(numbers) > 50


def check_foreign(guest):
    guest.run(f"{SAMPLE} -- ./program plain 0.5")
    found = labels_by_function(guest, "tenant", "route", "method", "trace_id", "span_id")

    nothing = (None,) * 5
    assert found["custom"] - {nothing} == {("acme", None, None, None, None)}
    assert found["otel"] == {(None, "/ok", "GET", "ab" + "0" * 29 + "1", "0" * 14 + "cd")}
    assert found["invalid"] == {nothing}


@pytest.mark.guests("6.12", "arm64")
def test_foreign_labels_in_an_executable(guest):
    compile_for(guest, "program", f"foreign_labels.c {EXPORTED}")
    check_foreign(guest)


@pytest.mark.guests("6.12", "arm64-6.12")
@pytest.mark.parametrize("model", ["descriptor", "traditional", "initial-exec"])
def test_foreign_labels_in_a_library(guest, model):
    descriptor, traditional = ("desc", "trad") if guest.arch == "arm64" else ("gnu2", "gnu")
    flags = {"descriptor": f"-mtls-dialect={descriptor}", "traditional": f"-mtls-dialect={traditional}",
             "initial-exec": "-ftls-model=initial-exec"}
    compile_for(guest, "plugin.so", f"foreign_labels.c -DPLUGIN -shared -fPIC {flags[model]}")
    at_start = f"-Wl,--no-as-needed,-rpath,$ORIGIN -L{guest.folder} -l:plugin.so" if model == "initial-exec" else ""
    compile_for(guest, "program", f"load_plugin.c {at_start}")
    check_foreign(guest)


@pytest.mark.guests("debug", "arm64")
def test_wild_pointers_harm_nothing(guest):
    compile_for(guest, "program", f"foreign_labels.c {EXPORTED}")
    guest.run(f"{SAMPLE} --profiler cpu,requests -- ./program wild 3")
    recording = Recording(guest.folder / "kstrobe.out", event="timer")

    assert recording.weight_under("wild") > 0.5e9
    assert recording.weights("trace_id").keys() - {None}
    assert not recording.summary()["lost"]
