# SPDX-License-Identifier: GPL-2.0
"""A folder that stands in for /usr/src, /lib/modules and /var/lib/dkms, so that real DKMS changes nothing else."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from checkout import BUILD, TOP, make, script

VERSION = (TOP / "VERSION").read_text().strip()
TREES = ("usr/src", "lib/modules", "var/lib/dkms")


def mounts(root):
    return "".join(f"mount --bind {shlex.quote(f'{root}/{tree}')} /{tree}\n" for tree in TREES)


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


class DkmsMachine:
    """Begins as `make install` leaves a machine before it calls DKMS, with the headers of these guest kernels."""

    def __init__(self, root, *kernels):
        self.root = root
        self.source = root / f"usr/src/kstrobe-{VERSION}"
        self.releases = {}
        make("install", f"DESTDIR={root}")
        for folder in (*TREES, "overlay/upper", "overlay/work"):
            (root / folder).mkdir(parents=True, exist_ok=True)
        for kernel in kernels:
            self._add_kernel(kernel)

    def _add_kernel(self, kernel):
        folder = Path(script("kernel.sh", kernel))
        release = self.releases[kernel] = (folder / "release").read_text().strip()
        modules = self.root / "lib/modules" / release
        modules.mkdir()
        (modules / "build").symlink_to(folder / "build")

        # DKMS compresses its modules if the kernel's own are compressed. One of those is enough to show it.
        for stock in folder.glob(f"root/lib/modules/{release}/kernel/fs/nls/nls_ascii.ko*"):
            shutil.copy(stock, modules)
            (modules / "modules.dep").write_text(f"{stock.name}:\n")

    def run(self, commands, check=True):
        """Runs a script on the host, in a mount namespace of its own that shows this machine's trees."""
        if subprocess.run(["unshare", "--map-root-user", "--mount", "true"]).returncode:
            pytest.skip("user namespaces are forbidden here, and without them DKMS would change this machine")

        # The host may have no /lib/modules to mount on.
        prelude = """
            export PATH=$PATH:/usr/sbin:/sbin
            unset MAKEFLAGS MFLAGS MAKELEVEL
            if [ ! -d /lib/modules ]; then
                mount -t overlay -o userxattr,lowerdir=/usr/lib,upperdir=overlay/upper,workdir=overlay/work lib /usr/lib
                mkdir -p /lib/modules
            fi
        """
        result = subprocess.run(["unshare", "--map-root-user", "--mount", "bash", "-ec",
                                 prelude + mounts(self.root) + commands],
                                cwd=self.root, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=900)
        assert not (check and result.returncode), result.stdout
        return result

    def dkms_script(self, action, release="", check=True, prefix=""):
        """The step that `make install` and `make uninstall` take when there is no DESTDIR."""
        arguments = [TOP / "scripts/dkms.sh", action, BUILD / "bin/kstrobe", release]
        return self.run(f"{prefix} {shlex.join(map(str, arguments))}", check)

    def modules(self):
        return sorted(str(path.relative_to(self.root)) for path in self.root.glob("lib/modules/*/updates/dkms/*"))

    def lend_to(self, guest):
        """Returns a function like guest.run, for scripts that see a copy of this machine's trees."""
        for tree in TREES:
            shutil.copytree(self.root / tree, guest.folder / "machine" / tree, symlinks=True)

        def run(commands, check=True):
            return guest.run(f"unshare --mount bash -ec {shlex.quote(mounts('machine') + commands)}", check=check)
        return run
