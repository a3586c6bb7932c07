# SPDX-License-Identifier: GPL-2.0
"""The examples of README.md and docs/, for the two test_manual.py."""

import re
import shlex
from dataclasses import dataclass

from checkout import TOP

PAGES = (TOP / "README.md", *sorted(TOP.glob("docs/*.md")))
PROGRAM = r"kstrobe(?:d|-collector)?"
COMMAND = re.compile(rf"(sudo )?({PROGRAM}|curl)( |$)")
# These sample, or change the machine, or ask a daemon that does.
NEEDS_GUEST = re.compile(r"(sudo )?(kstrobe (record|count|top|script|run|stream|status|doctor)|kstrobe[-d].*&$)")


@dataclass(frozen=True)
class Example:
    page: str
    text: str

    def __str__(self):
        return f"{self.page}: {self.text.splitlines()[0][:70]}"

    def aimed_at(self, address):
        """Its text, with every server's name replaced, so that none is contacted."""
        return re.sub(r"\$URL|https?://[\w.:@-]+", f"http://{address}", self.text)


def blocks_by_language():
    found = {}
    for page in PAGES:
        for language, text in re.findall(r"(?ms)^ *```(\w*)\n(.*?)^ *```", page.read_text()):
            found.setdefault(language, []).append(Example(page.stem, text))
    return found


BLOCKS = blocks_by_language()


def shell_lines(text):
    """Whole commands, which may span lines, without their comments."""
    pending = ""
    for line in text.splitlines():
        pending += re.sub(r"\s+# .*", "", line)
        try:
            shlex.split(pending)
        except ValueError:
            pending += "\n"
            continue
        yield pending
        pending = ""
    assert not pending, text


def commands():
    """Those that call our programs or routes. The others build and install, which other tests do."""
    for block in BLOCKS["sh"] + BLOCKS["console"]:
        text = "\n".join(re.findall(r"(?m)^\$ (.*)", block.text)) or block.text
        for name, value in re.findall(r'(?m)^(\w+)="(.*)"$', text):
            text = text.replace(f"${name} ", f"{value} ")
        for line in shell_lines(text):
            if COMMAND.match(line):
                yield Example(block.page, line.removeprefix("sudo "))


GUEST_COMMANDS = [command for command in commands() if NEEDS_GUEST.match(command.text)]
HOST_COMMANDS = [command for command in commands() if not NEEDS_GUEST.match(command.text)]
