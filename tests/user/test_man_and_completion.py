# SPDX-License-Identifier: GPL-2.0
"""The man pages as man shows them, and completion as bash calls it."""

import re
import subprocess

import pytest

from checkout import BUILD, TOP, make


@pytest.fixture(scope="module", autouse=True)
def built():
    make("man")


def shown(page):
    result = subprocess.run(["man", "--warnings", "--no-hyphenation", "--no-justification", "-M", BUILD / "man", page],
                            env={"PATH": "/usr/bin", "LC_ALL": "C.UTF-8", "MANWIDTH": "200"}, encoding="utf-8",
                            capture_output=True, check=True)
    assert result.stderr == ""
    return result.stdout


def test_every_command_has_a_page_with_all_its_options(kstrobe):
    commands = [line.split()[0] for line in kstrobe("--help").stdout.splitlines() if line.startswith("  ")]
    helps = {f"kstrobe-{command}": kstrobe(command, "--help").stdout for command in commands}
    # A line may end at the dash of a page's name.
    overview = re.sub(r"-\n +", "-", shown("kstrobe"))
    assert "record" in commands and all(f"{page}(1)" in overview for page in helps)

    for server in "kstrobed", "kstrobe-collector":
        helps[server] = subprocess.check_output([BUILD / "bin" / server, "--help"], text=True)
    for page, text in helps.items():
        options = set(re.findall(r"--\w\S+", text[text.index("Options:"):]))
        assert options and options <= set(re.findall(r"--\w\S+", shown(page))), page


@pytest.mark.parametrize("page, source", [("kstrobed.yaml", "config"), ("kstrobed", "daemon"),
                                          ("kstrobe-report", "report"), ("kstrobe-web", "web"),
                                          ("kstrobe-record", "calls"), ("kstrobe-record", "gpu"),
                                          ("kstrobe-record", "heap"), ("kstrobe-collector", "fleet"),
                                          ("kstrobe-fdo", "fdo")])
def test_page_holds_the_manuals_examples_and_no_markup(page, source):
    text = shown(page)
    examples = re.findall(r"^```\w*\n(.*?)^```", (TOP / f"docs/{source}.md").read_text(), re.MULTILINE | re.DOTALL)

    assert examples and [line for line in "".join(examples).splitlines() if line.strip() not in text] == []
    assert not re.search(r"```|\]\(\w+\.md|\.png|\\\||KSTROBEBAR", text)


@pytest.mark.parametrize("words, word, offered", [
    ("kstrobe rec", "rec", ["record"]),
    ("kstrobe record --unw", "--unw", ["--unwind"]),
    ("kstrobe record --fun", "--fun", ["--function"]),
    ("kstrobe top --profiler lat", "lat", ["latency"]),
    ("kstrobe record --unwind ''", "", ["auto", "fp"]),
    ("kstrobe record --unwind =", "", ["auto", "fp"]),
    ("kstrobe report --format = fol", "fol", ["folded"]),
    ("kstrobe report -f pp", "pp", ["pprof"]),
    ("kstrobe record --profiler he", "he", ["heap"]),
    ("kstrobe report -o ''", "", []),
    ("kstrobe record -- ls --unw", "--unw", []),
    ("kstrobe nonsense --", "--", []),
    ("kstrobed --vers", "--vers", ["--version"]),
    ("kstrobe script -f j", "j", ["json"]),
    ("kstrobe fdo --format llvm", "llvm", ["llvm", "llvm-context"]),
    ("kstrobe we", "we", ["web"]),
    ("kstrobe web --li", "--li", ["--listen"]),
    ("kstrobe web ''", "", []),
    ("kstrobe run --ho", "--ho", ["--hosts"]),
    ("kstrobe-collector --li", "--li", ["--listen"]),
])
def test_completion(words, word, offered):
    result = subprocess.run(["bash", "-c", f"""
        . {TOP}/packaging/completion.sh
        COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        complete -p $COMP_WORDS >/dev/null
        _kstrobe $COMP_WORDS '{word}' "${{COMP_WORDS[-2]}}"
        echo "${{COMPREPLY[@]}}"
    """], env={"PATH": f"{BUILD}/bin:/usr/bin"}, stdin=subprocess.DEVNULL, text=True, capture_output=True, check=True)

    assert (result.stdout.split(), result.stderr) == (offered, "")
