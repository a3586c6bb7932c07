# SPDX-License-Identifier: GPL-2.0
"""`make deb`: its packages under real dpkg and DKMS on the host, and its service under real systemd in a guest."""

import json
import os
import re
import shutil
import subprocess
import time
from types import SimpleNamespace

import pytest

from batches import Builder
from checkout import BUILD, TOP, make, script
from collectors import Collector
from compiling import compile_for
from dkms_machine import VERSION, DkmsMachine, edit, mounts
from guest import Guest
from recording import Recording
from stories import run_stories
from systemd_machine import SystemdMachine
from web_servers import WebServer

OLD = "0.0.1"
NAMES = ("kstrobe", "kstrobe-dkms", "kstrobe-collector")
CONFFILE = "/etc/kstrobe/kstrobed.yaml"

# What dpkg writes goes to overlay/. With an empty /run, its scripts cannot reach the host's systemd.
OVERLAYS = """
    for tree in usr etc var; do
        mkdir -p overlay/$tree overlay/$tree.work
        mount -t overlay -o userxattr,lowerdir=/$tree,upperdir=overlay/$tree,workdir=overlay/$tree.work $tree /$tree
    done
    mount -t tmpfs run /run
    mkdir -p /lib/modules
"""


def make_older(package, output):
    """The same package as an earlier release would have been, but that its programs know their true version."""
    tree = output.with_suffix("")
    subprocess.run(["dpkg-deb", "--raw-extract", package, tree], check=True)
    (tree / "DEBIAN/md5sums").unlink()
    for source in list(tree.glob("usr/src/*")):
        edit(source / "VERSION", VERSION, OLD)
        source.rename(source.with_name(f"kstrobe-{OLD}"))
    for control in tree.glob("DEBIAN/*"):
        control.write_text(re.sub(rf"(^Version: |^DKMS_VERSION=){VERSION}.*", rf"\g<1>{OLD}", control.read_text(),
                                  flags=re.MULTILINE))
    subprocess.run(["dpkg-deb", "--root-owner-group", "-Znone", "--build", tree, output], check=True)
    return output


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    make("deb")
    new = [package for name in NAMES for package in (BUILD / "deb").glob(f"{name}_*.deb")]
    assert sorted(new) == sorted(BUILD.glob("deb/*.deb")) and len(new) == len(NAMES)
    folder = tmp_path_factory.mktemp("packages")
    return SimpleNamespace(new=new, old=[make_older(package, folder / f"{name}.deb")
                                         for name, package in zip(NAMES, new)])


def test_build_depends_are_what_make_deb_installs():
    declared = re.search(r"^Build-Depends:\n((?: .*\n)+)", (TOP / "debian/control").read_text(), re.MULTILINE)[1]
    taken_for_granted = {"build-essential", "gcc", "libc6-dev", "make"}

    assert (set(declared.replace("-compat (= 13)", "").replace(",", "").split())
            == set(script("deps.sh", "--list", "deb").split()) - taken_for_granted)


def test_packages_hold_what_make_install_installs(packages, tmp_path):
    make("install", f"DESTDIR={tmp_path}/made", "PREFIX=/usr", "UNITDIR=/lib/systemd/system")
    for package in packages.new:
        subprocess.run(["dpkg-deb", "--extract", package, tmp_path / "packed"], check=True)
    made, packed = ({str(path.relative_to(tree)).removesuffix(".gz") for path in tree.rglob("*") if not path.is_dir()}
                    for tree in (tmp_path / "made", tmp_path / "packed"))

    assert {os.path.basename(path) for path in made - packed} == {"COPYING", "LICENSE.md"}
    assert packed - made == {
        CONFFILE[1:], "usr/share/lintian/overrides/kstrobe", "usr/share/lintian/overrides/kstrobe-collector",
        *(f"usr/share/doc/{name}/{file}" for name in NAMES for file in ("changelog", "copyright"))}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can hide the checkout with a mount")
def test_unpacked_programs_serve_the_viewer_without_the_checkout(packages, tmp_path):
    for package in packages.new:
        subprocess.run(["dpkg-deb", "--extract", package, tmp_path / "root"], check=True)
    for name in "kstrobe", "kstrobe-collector":
        (tmp_path / name).write_text(f"""#!/bin/sh
            cd / && exec unshare --mount sh -ec 'mount -t tmpfs none {BUILD}; mount -t tmpfs none {TOP}; exec "$@"' - \\
                {tmp_path}/root/usr/bin/{name} "$@"
            """)
        (tmp_path / name).chmod(0o755)
    batch = Builder().series().add(["main", "hot"], 3).add(["main", "cold"], 1)
    batch.message.start_unix_ns = time.time_ns() - 10**10

    with (WebServer(batch.save(tmp_path / "kstrobe.out"), program=tmp_path / "kstrobe") as web,
          Collector(tmp_path / "collector", tmp_path / "kstrobe-collector") as collector):
        assert collector.ask("/v1/batches", batch.framed()).status == 204
        for server in web, collector:
            assert os.listdir(f"/proc/{server.process.pid}/root{TOP}") == []
        run_stories("installed", web=web.url, collector=collector.url)

        script_text = web.ask("/viewer.js").text
    libraries = json.loads((TOP / "tools/web/src/package-lock.json").read_text())["packages"].keys() - {""}
    assert libraries
    for library in libraries:
        licence = (TOP / "tools/web/src" / library / "LICENSE").read_text()
        holder = re.search(r"Copyright \(c\) (.*)", licence)[1]
        assert licence in script_text
        for name in "kstrobe", "kstrobe-collector":
            credits = (tmp_path / f"root/usr/share/doc/{name}/copyright").read_text()
            assert f"{library}/*\nCopyright: {holder}\n" in credits


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write in overlays of the host's /usr, /etc and /var")
def test_install_upgrade_remove_and_purge(packages, tmp_path):
    machine = DkmsMachine(tmp_path, "6.12")
    shutil.rmtree(machine.source)
    release = machine.releases["6.12"]

    def run(commands):
        return machine.run(f"{OVERLAYS}{mounts(tmp_path)}{commands}").stdout

    def dpkg(*arguments):
        # In a user namespace, man-db's trigger cannot become its user.
        said = run(f"rm -f /var/lib/man-db/auto-update; dpkg {' '.join(map(str, arguments))}")
        assert "warning" not in said, said

    def module_version():
        return run(f"modinfo -k {release} -F version kstrobe")

    # The host may have a kstrobe of its own.
    run(f"dpkg --purge {' '.join(NAMES)}; rm -rf /etc/kstrobe /var/{{lib,cache}}/kstrobe")
    dpkg("--install", *packages.old)
    assert module_version() == f"{OLD}\n"
    assert run("find /etc/systemd -name 'kstrobe*.service'") == ""
    run(f"echo '# mine' >>{CONFFILE}; systemctl enable kstrobed; mkdir /var/{{lib,cache}}/kstrobe")
    run("touch /var/lib/kstrobe/batches /var/cache/kstrobe/index")

    dpkg("--install", *packages.new)
    assert module_version() == f"{VERSION}\n"
    assert run("dkms status kstrobe 2>/dev/null; ls /usr/src") == (
        f"kstrobe/{VERSION}, {release}, x86_64: installed\nkstrobe-{VERSION}\n")
    assert run("systemctl is-enabled kstrobed; /usr/bin/kstrobe --version") == f"enabled\nkstrobe {VERSION}\n"
    run(f"gcc -o server {TOP}/examples/server.c $(pkg-config --cflags --libs kstrobe-sdk)")
    assert "libkstrobe-sdk.so.1 => /" in run("ldd server")

    dpkg("--remove", *NAMES)
    assert machine.modules() == []
    assert run(f"tail -n 1 {CONFFILE}; ls /var/lib/kstrobe") == "# mine\nbatches\n"

    dpkg("--purge", "kstrobe", "kstrobe-collector")
    assert run("find overlay/{usr,etc,var} usr/src lib/modules var/lib/dkms -name '*kstrobe*' ! -type c") == ""


def test_service_under_systemd(packages):
    make("guest-6.12")
    # systemd makes the kernel patch its code, which an emulator gets right only with one CPU.
    with Guest("6.12", cpus=1, append="norandmaps") as guest:
        machine = SystemdMachine(guest)
        shutil.copy(packages.old[0], guest.folder / "old.deb")
        shutil.copy(packages.new[0], guest.folder / "new.deb")
        shutil.copy(packages.new[2], guest.folder / "collector.deb")

        machine.run("umount /sys/kernel/tracing")
        installing_starts_nothing(machine)
        stacks_are_whole_and_named(machine)
        daemon_is_confined(machine)
        script_has_every_kind_of_probe(machine)
        reload_takes_only_a_good_file(machine)
        collector_serves_the_daemon_unprivileged(machine)
        upgrade_restarts_and_purge_stops(machine)
        collectors_store_outlasts_all_but_a_purge(machine)


def installing_starts_nothing(machine):
    # The second time is an upgrade, to dpkg.
    machine.run("for _ in 1 2; do dpkg --force-depends --install old.deb collector.deb; done")

    for unit in machine.service(), machine.service("kstrobe-collector"):
        assert (unit["UnitFileState"], unit["ActiveState"], unit["InvocationID"]) == ("disabled", "inactive", "")
    assert "kstrobe" not in machine.run("cat /proc/modules").stdout


def stacks_are_whole_and_named(machine):
    """The program has no frame pointers, and is another user's, in a /tmp of its own that only that user can read."""
    compile_for(machine.guest, "hot", "hot.c -DHOT=hot")
    users_of_module = machine.run("""
        cp hot /run/hot
        systemd-run --unit busy --uid daemon --property PrivateTmp=yes --property UMask=077 --nice 10 \\
            sh -c 'cp /run/hot /tmp; exec /tmp/hot 3600'
        systemctl start kstrobed
        until kstrobe report /var/lib/kstrobe --profiler cpu --format folded >/run/stacks 2>/dev/null &&
              grep -q ';main;mid;hot ' /run/stacks && grep -q ';do_syscall_64_' /run/stacks; do
            systemctl is-active --quiet kstrobed; sleep 2
        done
        systemctl stop busy; cp -r /var/lib/kstrobe files; ls /var/cache/kstrobe/*.index >/dev/null
        cat /sys/module/kstrobe/refcnt""").stdout

    recording = Recording(machine.guest.folder / "files")
    recording.arguments += ["--profiler", "cpu"]
    stacks = [stack.frames for stack in recording.stacks()]
    assert int(users_of_module) > 0
    assert any(frames[0] == "_start" and frames[-3:] == ("main", "mid", "hot") for frames in stacks)
    assert "/system.slice/busy.service" in recording.weights("cgroup")


def status_of(machine, pid):
    return dict(line.split(":", 1) for line in machine.run(f"cat /proc/{pid}/status").stdout.splitlines())


def daemon_is_confined(machine):
    pid = machine.service()["MainPID"]
    status = status_of(machine, pid)
    cap_sys_module = 1 << 16

    assert (int(status["Seccomp"]), int(status["NoNewPrivs"]), int(status["CapBnd"], 16) & cap_sys_module) == (2, 1, 0)
    for path in "etc/kstrobe/new", "root/new", "run/new", "usr/lib/modules/new", "sys/fs/cgroup/new":
        assert "Read-only file system" in machine.run(f"mkdir /proc/{pid}/root/{path}", check=False).stderr


def script_has_every_kind_of_probe(machine):
    """Its target is another user's. Nothing but the unit asks for tracefs."""
    shutil.copy(BUILD / "programs/traced", machine.guest.folder)
    (machine.guest.folder / "all.bt").write_text("""
        tracepoint:syscalls:sys_enter_write /comm == "traced"/ { @[str(args->buf, 5)] = count(); }
        kprobe:vfs_writ* /comm == "traced"/ { @["kprobe"] = count(); @kernel[kstack] = count(); }
        uprobe:/run/traced:step { @user[ustack] = count(); }
        usdt:/run/traced:stepped { @["usdt"] = count(); }""")
    machine.run("""
        cp traced /run; cp all.bt /etc/kstrobe/conf.d; systemctl reload kstrobed
        systemd-run --unit traced --uid daemon --property StandardOutput=null /run/traced forever
        until kstrobe report all.out -e all@ -f folded 2>/dev/null | grep -q alive; do
            kstrobe run --script all -d 3s -o all.out >/dev/null 2>said || grep -q 'has no script' said ||
                { cat said >&2; false; }
        done
        systemctl stop traced; rm /etc/kstrobe/conf.d/all.bt""")

    path = machine.guest.folder / "all.out"
    assert set(Recording(path, event="all@").weights("key1")) == {"alive", "kprobe", "usdt"}
    assert Recording(path, event="all@kernel").weight_under("do_syscall_64_[k]") > 0
    assert Recording(path, event="all@user").weight_under("take_steps") > 0


def reload_takes_only_a_good_file(machine):
    before = machine.service()["MainPID"]
    machine.run("echo 'nonsense: [' >/etc/kstrobe/conf.d/mine.yaml")
    assert machine.run("systemctl reload kstrobed", check=False).status == 1

    metrics = machine.run("""
        echo '{control: {group: adm}, metrics: {listen: "127.0.0.1:7471"}}' >/etc/kstrobe/conf.d/mine.yaml
        systemctl reload kstrobed
        until [ $(stat -c %G /run/kstrobe/control.sock) = adm ]; do sleep 0.2; done
        rm /etc/kstrobe/conf.d/mine.yaml
        exec 7<>/dev/tcp/127.0.0.1/7471; printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&7; cat <&7""").stdout
    assert "samples_total" in metrics
    assert machine.service()["MainPID"] == before


def collector_serves_the_daemon_unprivileged(machine):
    """Its token is root's alone, and reaches it as docs/install.md says."""
    shown = machine.run("""
        (umask 077; echo send-0123456789abcdef >/etc/kstrobe/send.token)
        mkdir /etc/systemd/system/kstrobe-collector.service.d
        printf '[Service]\\nLoadCredential=send:/etc/kstrobe/send.token\\n' \\
            >/etc/systemd/system/kstrobe-collector.service.d/mine.conf
        echo 'token-files: {send: /run/credentials/kstrobe-collector.service/send}' >/etc/kstrobe/collector.yaml
        echo 'collector: {url: "http://127.0.0.1:7470", token-file: ../send.token}' >/etc/kstrobe/conf.d/mine.yaml
        systemctl daemon-reload; systemctl start kstrobe-collector; systemctl reload kstrobed
        until kstrobe query --server http://127.0.0.1:7470 --by started_by 2>/dev/null; do
            systemctl is-active --quiet kstrobe-collector; sleep 2
        done
        exec 7<>/dev/tcp/127.0.0.1/7470; printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&7; cat <&7
        systemctl reload kstrobe-collector
        rm -r /etc/kstrobe/{send.token,collector.yaml,conf.d/mine.yaml} /etc/systemd/system/kstrobe-collector.service.d
        systemctl daemon-reload""").stdout
    service = machine.service("kstrobe-collector")
    status = status_of(machine, service["MainPID"])

    assert "schedule" in shown and "viewer.js" in shown and service["NRestarts"] == "0"
    assert (int(status["Seccomp"]), int(status["NoNewPrivs"]), int(status["CapBnd"], 16)) == (2, 1, 0)
    assert "0" not in status["Uid"].split()
    refusal = machine.run(f"mkdir /proc/{service['MainPID']}/root/var/lib/new", check=False)
    assert "Read-only file system" in refusal.stderr


def collectors_store_outlasts_all_but_a_purge(machine):
    assert machine.service("kstrobe-collector")["ActiveState"] == "active"
    assert machine.run("dpkg --remove kstrobe-collector >&2; ls /var/lib/kstrobe-collector/").stdout
    assert machine.service("kstrobe-collector")["ActiveState"] == "inactive"

    machine.run("dpkg --purge kstrobe-collector")
    assert machine.run("ls -d /var/{lib,cache}/{,private/}kstrobe-collector", check=False).stdout == ""


def upgrade_restarts_and_purge_stops(machine):
    before = machine.service()
    machine.run("""dpkg --force-depends --install new.deb
        until [ -S /run/kstrobe/control.sock ]; do systemctl is-active --quiet kstrobed; sleep 0.5; done""")
    after = machine.service()
    assert after["MainPID"] not in ("0", before["MainPID"]) and after["NRestarts"] == "0"

    machine.run("dpkg --purge kstrobe")
    service = machine.service()
    assert (service["LoadState"], service["ActiveState"]) == ("not-found", "inactive")
    assert machine.run("ls -d /{etc,run,var/lib,var/cache}/kstrobe", check=False).stdout == ""
    machine.run("rmmod kstrobe")
