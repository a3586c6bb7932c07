# SPDX-License-Identifier: GPL-2.0
"""A real systemd in a guest, as process 1 of a pid namespace, with no service but the journal."""

import shlex
import shutil
import subprocess

# The guest's files are the host's, so the host's own services, debug files and kstrobe are put out of sight.
# dpkg gets an empty database, which spares it the host's lists of files and its triggers.
BOOT = """
    for folder in /lib/systemd/system/*.wants /lib/systemd/system-generators /usr/lib/debug /usr/local \\
            /etc/systemd /var/lib/systemd /var/lib/dpkg /var/log; do
        [ ! -d "$folder" ] || mount -t tmpfs -o mode=755 empty "$folder"
    done
    mkdir /var/lib/dpkg/{info,updates} /etc/systemd/system
    rm -rf /usr/sbin/policy-rc.d /{etc,var/lib,var/cache}/kstrobe /var/{lib,cache}/{,private/}kstrobe-collector
    mount --bind modules /lib/modules

    unshare --pid --fork --mount-proc --propagation unchanged sh -c 'mount --bind /dev/null /dev/console
        mount --make-rshared /; exec env -i container=test /lib/systemd/systemd --unit=systemd-journald.service' &
    until [ -S /run/systemd/private ]; do kill -0 $!; sleep 0.1; done
    pgrep --parent $!
"""


class SystemdMachine:
    """It cannot be undone, so the guest serves nothing else. modprobe finds the guest's module, and no other."""

    def __init__(self, guest):
        self.guest = guest
        modules = guest.folder / "lib/modules" / guest.release
        modules.mkdir(parents=True)
        shutil.copy(guest.module, modules)
        subprocess.run(["/sbin/depmod", "-b", guest.folder, guest.release], check=True, capture_output=True)
        modules.parent.rename(guest.folder / "modules")
        self.pid = int(guest.run(BOOT).stdout)

    def run(self, commands, check=True):
        """Like guest.run, among systemd's processes, and with the installed programs in place of the built ones."""
        commands = f"""trap '[ $? = 0 ] || journalctl --quiet --lines 40 >&2' EXIT
            cd {self.guest.guest_folder}; {commands}"""
        return self.guest.run(f"nsenter --target {self.pid} --pid --mount env -i PATH=/usr/sbin:/usr/bin "
                              f"bash -ec {shlex.quote(commands)}", check=check)

    def service(self, name="kstrobed"):
        """systemd's properties of it."""
        shown = self.run(f"systemctl show --all {name}").stdout
        return dict(line.split("=", 1) for line in shown.splitlines())
