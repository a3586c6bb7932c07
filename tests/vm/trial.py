# SPDX-License-Identifier: GPL-2.0
"""`make trial`: lintian on the packages, and their life on a Debian of its own, by the commands of docs/install.md."""

import json
import re
import subprocess

import pytest

from checkout import BUILD, make
from debian_guest import DebianGuest
from manual import BLOCKS

SLOW_S = 3600
BUSY = "systemd-run --unit busy --uid daemon --nice 19 sha256sum /dev/zero"


def example_with(words):
    block, = (block.text for block in BLOCKS["sh"] if block.page == "install" and words in block.text)
    return block


@pytest.fixture(scope="module")
def packages():
    make("deb")
    return sorted(BUILD.glob("deb/*.deb"))


@pytest.fixture
def debian(packages, tmp_path):
    with DebianGuest(packages, tmp_path) as guest:
        yield guest
    (tmp_path / "disk").unlink()


def test_lintian_finds_nothing(packages):
    subprocess.run(["lintian", "--allow-root", "--fail-on", "error,warning", *packages], check=True)


def test_install_reboot_profile_and_purge(debian):
    install(debian)
    debian.reboot()
    recorder_has_started_by_itself(debian)
    recorder_gives_a_flame_graph(debian)
    run_is_served_under_the_unit(debian)
    removal_keeps_the_profiles_and_purge_nothing(debian)


def install(guest):
    build, installation, rest = example_with("make deb").split("\n", 2)
    assert build.startswith("make deb") and installation.startswith("apt install")

    print(guest.run(f"yes | {installation}", SLOW_S).stdout)
    assert guest.run("systemctl is-active kstrobed; ls /dev/kstrobe", check=False).stdout == "inactive\n"

    said = guest.run(rest).stdout
    print(said)
    assert "The module is ready" in said and not re.search("^(FAIL|warn)", said, re.MULTILINE)


def recorder_has_started_by_itself(guest):
    guest.run("systemctl is-system-running --wait")
    assert guest.run("cat /proc/1/comm; findmnt -no FSTYPE /").stdout == "systemd\next4\n"
    assert "/updates/dkms/" in guest.run("[ -d /sys/module/kstrobe ]; modinfo -n kstrobe").stdout

    status = guest.run("""until kstrobe status | grep -q ^Sampling; do systemctl is-active -q kstrobed; sleep 1; done
        kstrobe status""").stdout
    print(status)
    assert re.search(r"^Sampling: cpu .* through the module", status, re.MULTILINE)
    assert guest.run("systemctl show --value -p NRestarts kstrobed").stdout == "0\n"


def recorder_gives_a_flame_graph(guest):
    guest.run(f"""{BUSY}
        until kstrobe query --where 'unit == busy.service' -f folded | grep -q __libc_start_main; do
            systemctl is-active -q kstrobed; sleep 10
        done
        {example_with("flamegraph.html")}
        cp flamegraph.html {guest.guest_folder}""")

    page = (guest.folder / "flamegraph.html").read_text()
    assert all(word in page for word in ("<html", "sha256sum", "__libc_start_main"))


def run_is_served_under_the_unit(guest):
    print(guest.run("kstrobe run -p $(systemctl show --value -p MainPID busy) -d 3s").stdout)

    summary = json.loads(guest.run("kstrobe report --format json --by unit").stdout)
    assert [row["unit"] for row in summary["rows"]] == ["busy.service"]
    assert "__libc_start_main" in guest.run("kstrobe query --run request --format folded; systemctl stop busy").stdout


def removal_keeps_the_profiles_and_purge_nothing(guest):
    print(guest.run("apt remove --yes kstrobe kstrobe-dkms", SLOW_S).stdout)
    assert guest.run("systemctl is-active kstrobed; modinfo kstrobe", check=False).stdout == "inactive\n"
    guest.run("rmmod kstrobe; ls /var/lib/kstrobe/*.kstrobe /etc/kstrobe/kstrobed.yaml")

    print(guest.run("apt purge --yes kstrobe kstrobe-dkms", SLOW_S).stdout)
    assert guest.run("find /etc /usr /var /run -name '*kstrobe*' ! -path '/run/systemd/*'").stdout == ""
