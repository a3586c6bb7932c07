# SPDX-License-Identifier: GPL-2.0
"""man_pages.py PROGRAMS OUTPUT writes OUTPUT/manN/*, from the --help of the programs in PROGRAMS and from docs/."""

import re
import subprocess
import sys
from pathlib import Path

TOP = Path(__file__).resolve().parents[1]
DOCS = TOP / "docs"
VERSION = (TOP / "VERSION").read_text().strip()
FURTHER_PAGES = {"record": ("calls", "heap", "gpu")}
# Stands in for a table's escaped bar, whose backslash lowdown would keep within code.
BAR = "KSTROBEBAR"


def help_of(*command: str | Path) -> str:
    return subprocess.check_output([*command, "--help"], env={"LC_ALL": "C.UTF-8"}, encoding="utf-8")


def literal(text: str) -> str:
    """Markdown that shows the text as it is, but for its `code`."""
    return re.sub(r"(`[^`]*`)|([-\\*_\[\]<>^~|&])", lambda found: found[1] or f"\\{found[2]}", text)


def definitions(rows: list[tuple[str, str]]) -> str:
    return "".join(f"**{literal(term)}**\n: {literal(meaning)}\n\n" for term, meaning in rows)


def from_help(name: str, text: str) -> str:
    """GLib's help is a usage line, a summary, groups of options, and perhaps more prose, with empty lines between."""
    usage, *paragraphs = text.strip().split("\n\n")
    operands = " ".join(word for word in usage.split()[1:] if word not in (*name.split(), "[OPTION…]"))
    prose = "\n\n".join(literal(paragraph) for paragraph in paragraphs if "Options:\n" not in paragraph)
    options = re.findall(r"^  (-\S+(?: -\S+)?) +(.*)$", text, re.MULTILINE)
    return (f"# SYNOPSIS\n\n**{name}** {literal(f'[OPTION...] {operands}')}\n\n"
            f"# DESCRIPTION\n\n{prose}\n\n# OPTIONS\n\n{definitions(options)}")


def from_manual(page: Path) -> str:
    """The page's title and headings become sections, its links name their files, and its pictures are left out."""
    def convert(found: re.Match[str]) -> str:
        if found["heading"]:
            return f"# {found['heading'].upper()}"
        if found["text"]:
            return f"{found['text']} ({found['file']})" if found["file"] else found["text"]
        return BAR if found["bar"] else found[0]

    code, heading, link = r"^```(?s:.*?)^```", r"^##? (?P<heading>.*)", r"\[(?P<text>[^]]+)]\((?P<file>[^)#]*)[^)]*\)"
    text = re.sub(r"^!\[.*\n", "", page.read_text("utf-8"), flags=re.MULTILINE)
    return re.sub(rf"{code}|{heading}|{link}|(?P<bar>\\\|)", convert, text, flags=re.MULTILINE)


def write_page(output: Path, name: str, section: int, summary: str, body: str, related: list[str]) -> None:
    markdown = (f"title: {name.upper()}\nsection: {section}\nsource: kstrobe {VERSION}\n\n"
                f"# NAME\n\n{literal(name)} - {literal(summary[0].lower() + summary[1:])}\n\n{body}\n\n"
                f"# SEE ALSO\n\n{literal(', '.join(related))}\n\n"
                "The whole manual is in share/doc/kstrobe/docs, below the prefix of the installation.\n")
    path = output / f"man{section}" / f"{name}.{section}"
    path.parent.mkdir(parents=True, exist_ok=True)
    lowdown = ["lowdown", "-s", "-Tman", "--out-no-smarty", "--parse-no-super", "--parse-no-autolink"]
    path.write_text(subprocess.check_output(lowdown, input=markdown, encoding="utf-8").replace(BAR, "|"), "utf-8")


def main(programs: Path, output: Path) -> None:
    commands = re.findall(r"^  ([a-z]\S*) +(.*)$", help_of(programs / "kstrobe"), re.MULTILINE)
    for command, summary in commands:
        pages = (DOCS / f"{name}.md" for name in (command, *FURTHER_PAGES.get(command, ())))
        body = from_help(f"kstrobe {command}", help_of(programs / "kstrobe", command))
        write_page(output, f"kstrobe-{command}", 1, summary,
                   body + "\n".join(from_manual(page) for page in pages if page.exists()), ["kstrobe(1)"])

    introduction = (TOP / "README.md").read_text("utf-8").split("\n\n")[1]
    write_page(output, "kstrobe", 1, "profile a program or the whole system",
               f"# SYNOPSIS\n\n**kstrobe** {literal('COMMAND [OPTION...]')}\n\n# DESCRIPTION\n\n{introduction}\n\n"
               f"# COMMANDS\n\n{definitions(commands)}",
               [*(f"kstrobe-{command}(1)" for command, _ in commands), "kstrobed(8)", "kstrobe-collector(8)"])
    write_page(output, "kstrobed", 8, "profile the whole system, always",
               from_help("kstrobed", help_of(programs / "kstrobed")) + from_manual(DOCS / "daemon.md"),
               ["kstrobe(1)", "kstrobed.yaml(5)"])
    write_page(output, "kstrobed.yaml", 5, "the configuration of kstrobed", from_manual(DOCS / "config.md"),
               ["kstrobed(8)"])
    write_page(output, "kstrobe-collector", 8, "store a fleet's profiles, and control its daemons",
               from_help("kstrobe-collector", help_of(programs / "kstrobe-collector"))
               + "\n".join(from_manual(page) for page in (DOCS / "collector.md", DOCS / "fleet.md")),
               ["kstrobe-query(1)", "kstrobe-run(1)", "kstrobed(8)"])


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
