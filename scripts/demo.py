# SPDX-License-Identifier: GPL-2.0
"""`make demo`: profiles a whole throwaway guest, and reports on the host."""

import shutil
import subprocess
import sys

from checkout import BUILD, BuildError
from guest import Guest, GuestError

KERNEL = "6.12"
SECONDS = 20
FOLDER = BUILD / "demo"

START_DAEMON = """
insmod "$KSTROBE_KO"
mkdir profiles
kstrobed --source module -F 99 --dir profiles 2>/tmp/kstrobed.log &
daemon=$!
trap 'cat /tmp/kstrobed.log >&2' EXIT
until grep -qs sampling /tmp/kstrobed.log; do kill -0 $daemon; sleep 0.1; done
"""
STOP_DAEMON = """
kill $daemon
wait $daemon
rmmod kstrobe
"""


def say(text: str) -> None:
    print(text, file=sys.stderr)


def record() -> None:
    say(f"Booting a throwaway guest with Debian's kernel {KERNEL}. The module is loaded there, not on this machine.")
    with Guest(KERNEL) as guest:
        say(f"Running kstrobed while xz, python3, sqlite3 and a shell pipeline work for {SECONDS} s.")
        result = guest.run(f'{START_DAEMON}"$KSTROBE_TOP/scripts/demo-workload.sh" {SECONDS}{STOP_DAEMON}')
        say(result.stderr)
        shutil.rmtree(FOLDER, ignore_errors=True)
        shutil.copytree(guest.folder / "profiles", FOLDER / "profiles")


def report(*options: str) -> None:
    subprocess.run([BUILD / "bin/kstrobe", "report", FOLDER / "profiles", *options], check=True)


def main() -> None:
    page = FOLDER / "flamegraph.html"
    try:
        record()
        report("--format", "top", "--rows", "25")
        report("--format", "html", "-o", str(page))
    except (BuildError, GuestError, subprocess.CalledProcessError) as error:
        sys.exit(f"demo: {error}")
    say(f"\nThe profile is in {FOLDER / 'profiles'}. Open the flame graph in a browser:\n  {page}\n"
        f"or serve the whole viewer:\n  {BUILD / 'bin/kstrobe'} web {FOLDER / 'profiles'}")


if __name__ == "__main__":
    main()
