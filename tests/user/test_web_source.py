# SPDX-License-Identifier: GPL-2.0
"""The source view in Chromium, on a made-up profile. tests/vm/test_web_source.py has it on a recording."""

from batches import Builder, Frame
from binaries import addresses, build, frames_at, run
from stories import run_stories

MARKUP = '</script><!--<script><img src=x onerror="alert(1)">&amp'
ODD = f"""
/* {MARKUP} \u202e */
__attribute__((noinline)) void odd(void) {{ asm(""); }}
__attribute__((noinline)) void caller(void) {{ odd(); }}
int main(void) {{ caller(); }}
"""
VAST = '.type vast, @function\nvast: .fill 60000, 1, 0x90\n.size vast, 60000\n.section .note.GNU-stack, ""\n'


def test_odd_names_missing_parts_and_a_long_function_in_chromium(kstrobe, tmp_path):
    (tmp_path / "<img src=x>.c").write_text(ODD)
    run("as", "-o", tmp_path / "vast.o", input=VAST)
    binary = build(tmp_path, "vast.o", source=tmp_path / "<img src=x>.c", name="<b>app")
    at = addresses(binary)
    run("objcopy", "--redefine-sym", f"odd={MARKUP}", binary)
    caller, odd, hottest, last = frames_at(binary, [at["caller"], at["odd"], at["vast"] + 30000, at["vast"] + 59999])
    mills = build(tmp_path, source="templates.cpp", name="mills")
    whole, fine = frames_at(mills, [addresses(mills)[f"_ZNR4shop4MillI{code}E5grindERK{code}i"] for code in "ld"])

    batch = Builder().series().add([caller, odd], 1).add([hottest], 3).add([last], 1).add(["bare"], 1)
    batch.add([whole], 6).add([fine], 4)
    for name, digits, weight in ("one", "ab", 3), ("two", "cd", 1):
        batch.add([Frame((("shared", f"/src/{name}.c", 7),), f"/lib/{name}.so", build_id=digits * 20)], weight)

    run_stories("source_states", profile=batch.save(tmp_path / "profile"), folder=tmp_path,
                hottest=f"{at['vast'] + 30000:x}", last=f"{at['vast'] + 59999:x}")
