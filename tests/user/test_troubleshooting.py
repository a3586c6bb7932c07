# SPDX-License-Identifier: GPL-2.0
"""Each heading of docs/troubleshooting.md quotes a message that the programs' strings can spell."""

import re

import pytest

from checkout import TOP

HEADINGS = re.findall(r"(?m)^### (.*)", (TOP / "docs/troubleshooting.md").read_text())
PLACEHOLDER = r"\b(?:VERSION|RELEASE|COMPILER|EVENT|PROFILER|PROBE|NAME|PATH|FILE|FOLDER|[AMNR]|\d+)\b"
# Comments and characters are matched too, since they can hold quotes. Adjacent strings are one.
C_TOKEN = re.compile(r"""/\*.*?\*/|'(?:\\.|[^\\'])'|((?:"(?:\\.|[^\\"])*"\s*)+)""", re.DOTALL)


def words_of(text):
    return re.findall(r"\w+", text)


@pytest.fixture(scope="module")
def pieces():
    """The words between the conversions of each string, as |a line|."""
    sources = (path for folder in ("lib", "daemon", "tools/cli", "tools/collector", "tools/server")
               for path in (TOP / folder).rglob("*.[ch]"))
    strings = (string for path in sources for string in C_TOKEN.findall(path.read_text()))
    return "\n".join(f"| {' '.join(words_of(piece))} |"
                     for string in strings for piece in re.split(r"%[-'\d.*lz]*[a-z]?|\\[nt]", string))


def can_spell(pieces, words, opening=""):
    """Messages are put together from whole pieces, but a quote may begin and end anywhere."""
    return (f"{opening} {' '.join(words)} " in pieces
            or any(f"{opening} {' '.join(words[:count])} |" in pieces and can_spell(pieces, words[count:], "|")
                   for count in range(1, len(words))))


def is_printed(pieces, quote):
    return all(can_spell(pieces, words) for part in re.split(PLACEHOLDER, quote) if (words := words_of(part)))


def test_headings_quote_the_programs(pieces):
    quotes = [re.findall(r'"([^"]+)"', heading) for heading in HEADINGS]

    assert quotes and all(quotes)
    assert [quote for heading in quotes for quote in heading if not is_printed(pieces, quote)] == []


@pytest.mark.parametrize("quote", ["the module has never been built", "the disk of FOLDER has filled up",
                                   "Secure Boot rejects the module's key"])
def test_reworded_message_is_noticed(pieces, quote):
    assert not is_printed(pieces, quote)
