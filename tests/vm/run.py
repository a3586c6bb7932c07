#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Runs a shell script in a guest, and exits with its status.

  tests/vm/run.py 6.12 'insmod $KSTROBE_KO; kstrobe status'    builds, boots, runs, and throws the guest away
  tests/vm/run.py 6.12 --serve /tmp/my.sock &                  keeps a guest up until this process is ended
  tests/vm/run.py /tmp/my.sock 'uname -r'                      builds, and runs the script in that guest
"""

import argparse
import os
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Client, Listener
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from checkout import BuildError, make  # noqa: E402
from guest import GUESTS, JOB_TIMEOUT_S, NAMES, Guest, GuestError, Result  # noqa: E402

# The guest has cached the host's files, and a build may have replaced some.
FORGET_HOST_FILES = "echo 3 >/proc/sys/vm/drop_caches; "


def attempt(guest: Guest, script: str, timeout: float, build: bool = False) -> Result:
    try:
        if build:
            make(f"guest-{guest.kernel}")
        return guest.run(script, timeout, check=False)
    except (BuildError, GuestError) as error:
        return Result(1, "", f"{error}\n")


def serve(guest: Guest, address: str) -> None:
    os.umask(0o077)
    with Listener(address) as listener:
        print(f"guest {guest.name} is ready at {address} (pid {os.getpid()})\n"
              f"working folder: {guest.folder}\nconsole: {guest.console.path}", file=sys.stderr)
        while guest.healthy:
            with listener.accept() as client, suppress(ConnectionError, EOFError):
                script, timeout, build = client.recv()
                client.send(attempt(guest, FORGET_HOST_FILES + script, timeout, build))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("guest", help=f"one of {', '.join(NAMES)}, or the socket of a guest that is up")
    parser.add_argument("script", nargs="?", help="standard input by default")
    parser.add_argument("--serve", metavar="SOCKET", help="keep the guest up, and take scripts on this socket")
    parser.add_argument("--no-build", dest="build", action="store_false", help="use the built files as they are")
    parser.add_argument("--timeout", type=float, default=JOB_TIMEOUT_S, metavar="SECONDS")
    parser.add_argument("--cpus", type=int)
    parser.add_argument("--icount", action="store_true", help="one instruction for each guest nanosecond")
    parser.add_argument("--append", help="more of the kernel's command line")
    arguments = parser.parse_intermixed_args()
    if arguments.guest not in NAMES and not Path(arguments.guest).is_socket():
        parser.error(f"'{arguments.guest}' is neither a socket nor one of {', '.join(NAMES)}")
    if arguments.script is None and not arguments.serve:
        arguments.script = sys.stdin.read()
    return arguments


def run(arguments: argparse.Namespace) -> Result:
    if arguments.guest not in NAMES:
        with Client(arguments.guest) as server:
            server.send((arguments.script, arguments.timeout, arguments.build))
            result: Result = server.recv()
            return result

    chosen = {name: value for name in ("cpus", "icount", "append") if (value := getattr(arguments, name))}
    options = GUESTS[arguments.guest] | chosen
    if arguments.build:
        make(f"guest-{options['kernel']}")
    with Guest(**options) as guest:
        if not arguments.serve:
            return attempt(guest, arguments.script, arguments.timeout)
        serve(guest, arguments.serve)
        return Result(1, "", f"guest {guest.name} has failed, and is gone\n")


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        result = run(parse_arguments())
    except (BuildError, GuestError, OSError) as error:
        result = Result(1, "", f"{error}\n")
    except KeyboardInterrupt:
        return 130
    sys.stdout.write(result.stdout)
    sys.stderr.write(result.stderr)
    return result.status


if __name__ == "__main__":
    sys.exit(main())
