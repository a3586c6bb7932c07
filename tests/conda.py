# SPDX-License-Identifier: GPL-2.0
"""Programs that Debian lacks, or has in too old a release."""

import shutil
from pathlib import Path

import pytest

from checkout import script


def from_conda(name: str, release: str) -> Path:
    """The folder into which scripts/conda.sh installs it. Without micromamba, the test skips."""
    if not shutil.which("micromamba"):
        pytest.skip(f"{name} {release} comes from conda-forge, and micromamba is missing")
    return Path(script("conda.sh", name, release))
