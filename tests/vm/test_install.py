# SPDX-License-Identifier: GPL-2.0
"""`make install`, real DKMS on the host, and what doctor and record say of the result in a guest."""

import lzma
import os
import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from checkout import TOP, make, script
from dkms_machine import VERSION, DkmsMachine, edit
from guest import Guest

OLD = "0.0.1"
RELOAD = "modprobe -r kstrobe && modprobe kstrobe"
RECORD = "kstrobe record --source module -a -d 0.2"

unloaded = pytest.mark.guests("6.12", module=False)


def files_below(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def kbuild(source, kernel, *arguments):
    headers = Path(script("kernel.sh", kernel)) / "build"
    return subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "-C", headers, f"M={source}/kmod", *arguments],
                          env={"PATH": os.environ["PATH"]}, text=True, capture_output=True)


def assert_both_say(run, *phrases, prefix=""):
    """doctor's first obstacle and the one line of a failing command are the same words."""
    doctor = run(f"{prefix} kstrobe doctor", check=False)
    assert doctor.status == 1, doctor.stdout
    cause, remedy = re.search(r"^FAIL +\w+ +(.*)\n +-> (.*)", doctor.stdout, re.MULTILINE).groups()
    for phrase in phrases:
        assert phrase in f"{cause}; {remedy}", doctor.stdout

    record = run(f"{prefix} {RECORD}", check=False)
    assert (record.status, record.stderr) == (1, f"kstrobe: {cause}; {remedy}\n")
    return remedy


def command_in(remedy):
    return re.findall(r"`(.*?)`", remedy)[-1]


@pytest.fixture(scope="session")
def upgraded(tmp_path_factory):
    """DKMS had an old release, of another API, for 6.12. This one was then installed with KVER naming 6.1."""
    machine = DkmsMachine(tmp_path_factory.mktemp("upgraded"), "6.1", "6.12")
    old_source = shutil.copytree(machine.source, machine.source.with_name(f"kstrobe-{OLD}"))
    edit(old_source / "VERSION", VERSION, OLD)
    edit(old_source / "include/uapi/kstrobe.h", "#define KSTROBE_API_MAJOR ", "#define KSTROBE_API_MAJOR 90 + ")
    machine.run(f"dkms install kstrobe/{OLD} -k {machine.releases['6.12']}")
    old_module = machine.root / "old.ko"
    old_module.write_bytes(lzma.decompress((machine.root / machine.modules()[0]).read_bytes()))

    said = machine.dkms_script("install", machine.releases["6.1"]).stdout
    return SimpleNamespace(machine=machine, old_module=old_module, said=said)


def test_install_and_uninstall_below_destdir(tmp_path):
    stage = tmp_path / "a stage"
    places = [f"DESTDIR={stage}", "PREFIX=/opt/k"]
    (stage / "opt/k/bin").mkdir(parents=True)
    (stage / "opt/k/bin/neighbour").touch()
    umask = os.umask(0o077)
    try:
        make("install", *places)
    finally:
        os.umask(umask)

    installed = files_below(stage)
    assert installed >= {
        "opt/k/bin/kstrobe", "opt/k/bin/kstrobed", "opt/k/include/kstrobe/kstrobe.h",
        "opt/k/include/kstrobe/v1/batch.proto", "opt/k/share/doc/kstrobe/docs/install.md",
        "opt/k/share/man/man1/kstrobe-record.1", "opt/k/share/man/man5/kstrobed.yaml.5",
        "opt/k/share/man/man8/kstrobed.8", "opt/k/share/bash-completion/completions/kstrobed",
        "opt/k/bin/kstrobe-collector", "opt/k/share/man/man8/kstrobe-collector.8",
        "opt/k/share/bash-completion/completions/kstrobe-collector",
        "opt/k/lib/libkstrobe-heap.so",
        *(f"opt/k/include/{path.relative_to(TOP / 'proto')}" for path in TOP.glob("proto/kstrobe/v1/*.proto")),
        *(f"opt/k/share/doc/kstrobe/schemas/{path.name}" for path in TOP.glob("schemas/*.schema")),
        *(f"opt/k/share/doc/kstrobe/{path.relative_to(TOP)}" for path in TOP.glob("examples/*.*")),
        *(f"usr/src/kstrobe-{VERSION}/{name}" for name in ("dkms.conf", "VERSION", "kmod/Kbuild")),
    }
    assert [path for path in stage.rglob("*") if not path.stat().st_mode & 0o004] == []
    assert subprocess.check_output([stage / "opt/k/bin/kstrobe", "--version"], text=True) == f"kstrobe {VERSION}\n"
    for name in "kstrobed", "kstrobe-collector":
        assert f"\nExecStart=/opt/k/bin/{name}\n" in (stage / f"opt/k/lib/systemd/system/{name}.service").read_text()
    subprocess.run(["protoc", "-I.", "-o/dev/null", *(f"kstrobe/v1/{path.name}" for path in stage.rglob("*.proto"))],
                   cwd=stage / "opt/k/include", check=True)

    (stage / f"usr/src/kstrobe-{VERSION}/kmod/stale.c").touch()
    make("install", *places)
    assert files_below(stage) == installed

    make("uninstall", *places)
    assert files_below(stage) == {"opt/k/bin/neighbour"}


def test_old_kernel_is_refused_at_build_time(tmp_path):
    machine = DkmsMachine(tmp_path)
    (tmp_path / "linux").mkdir()
    (tmp_path / "linux/version.h").write_text("#define KERNEL_VERSION(a, b, c) ((a) << 16 | (b) << 8 | (c))\n"
                                              "#define LINUX_VERSION_CODE KERNEL_VERSION(6, 0, 19)\n")

    result = kbuild(machine.source, "6.1", f"CC=gcc -I{tmp_path}")
    assert result.returncode and "kstrobe needs Linux 6.1 or later" in result.stderr
    assert not list(machine.source.rglob("*.o"))


def test_old_kernel_is_passed_over_by_dkms_and_refused_by_install(tmp_path):
    machine = DkmsMachine(tmp_path)
    (tmp_path / "lib/modules/5.10.0-30-amd64/build/include").mkdir(parents=True)

    # 77 is the status that DKMS's hooks for kernel packages take for "does not apply".
    assert machine.run(f"dkms build kstrobe/{VERSION} -k 5.10.0-30-amd64", check=False).returncode == 77
    result = machine.dkms_script("install", "5.10.0-30-amd64", check=False)
    assert result.returncode == 1 and "Linux 5.10.0-30-amd64 is too old" in result.stdout


def test_install_names_the_missing_headers(tmp_path):
    result = DkmsMachine(tmp_path).dkms_script("install", "6.1.0-9-amd64", check=False)
    assert result.returncode == 1 and "apt install linux-headers-6.1.0-9-amd64" in result.stdout


def test_another_compiler_is_found_in_a_real_log_and_the_remedy_works(tmp_path, kstrobe):
    """Debian's kernels choose their compiler by name. The debug kernel, like others, takes whatever gcc is."""
    machine = DkmsMachine(tmp_path, "debug")
    release = machine.releases["debug"]
    for path, text in {
        "proc/sys/kernel/osrelease": release, "proc/modules": "", "usr/sbin/dkms": "",
        "usr/bin/gcc": '#!/bin/sh\necho "gcc (Debian 9.3.0-22) 9.3.0"\n[ "$1" = --version ]\n',
    }.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
        (tmp_path / path).chmod(0o755)
    old_gcc_first = f"PATH={tmp_path}/usr/bin:$PATH"

    failure = machine.dkms_script("install", release, check=False, prefix=old_gcc_first)
    assert failure.returncode == 1 and "the compiler differs" in failure.stdout

    said = kstrobe("doctor", "--root", tmp_path, check=False).stdout
    assert "DKMS used another compiler than the kernel's: gcc-9, not gcc-" in said
    assert f"/var/lib/dkms/kstrobe/{VERSION}/build/make.log" in said

    remedy = re.search(r"`apt install gcc-\d+ && (.*?)`", said)[1]
    machine.run(f"{old_gcc_first} {remedy} -k {release}")
    said = kstrobe("doctor", "--root", tmp_path, check=False).stdout
    assert re.findall(r"^FAIL +(\w+)", said, re.MULTILINE) == ["loaded"]


def test_upgrade_serves_the_named_kernel_and_those_served_before(upgraded):
    machine = upgraded.machine
    assert "modprobe kstrobe" in upgraded.said
    assert f"with its module for Linux {machine.releases['6.1']}" in upgraded.said
    assert sorted(machine.run("dkms status 2>/dev/null").stdout.splitlines()) == sorted(
        f"kstrobe/{VERSION}, {release}, x86_64: installed" for release in machine.releases.values())


def test_uninstall_takes_the_module_from_every_kernel(upgraded, tmp_path):
    machine = DkmsMachine(tmp_path)
    for tree in ("lib/modules", "var/lib/dkms"):
        shutil.copytree(upgraded.machine.root / tree, tmp_path / tree, symlinks=True, dirs_exist_ok=True)
    assert len(machine.modules()) == 2

    machine.dkms_script("remove")
    assert (machine.modules(), machine.run("dkms status").stdout) == ([], "")
    machine.dkms_script("remove")


@pytest.mark.guests("6.1", "6.12", module=False)
def test_guest_loads_what_dkms_built(guest, upgraded):
    run = upgraded.machine.lend_to(guest)
    remedy = assert_both_say(run, "installed but not loaded")
    assert "kstrobe" not in run("cat /proc/modules").stdout

    said = run(f"{command_in(remedy)}; kstrobe doctor; {RECORD}").stdout
    assert not re.search("^(FAIL|warn)", said, re.MULTILINE) and "The module is ready" in said
    run("modprobe -r kstrobe")


@unloaded
def test_built_only_for_another_kernel(guest, upgraded):
    run = upgraded.machine.lend_to(guest)
    shutil.rmtree(guest.folder / f"machine/var/lib/dkms/kstrobe/{VERSION}/{guest.release}")
    shutil.rmtree(guest.folder / f"machine/lib/modules/{guest.release}/updates")
    assert_both_say(run, f"for {upgraded.machine.releases['6.1']}, but the running kernel is {guest.release}",
                    f"dkms install kstrobe/{VERSION} -k {guest.release}")

    log = guest.folder / f"machine/var/lib/dkms/kstrobe/{VERSION}/build/make.log"
    log.parent.mkdir(exist_ok=True)
    log.write_text(f"DKMS make.log for kstrobe-{VERSION} for kernel {guest.release} (x86_64)\n"
                   "  You are using:           gcc (Debian 9.3.0-22) 9.3.0\n")
    assert_both_say(run, "another compiler than the kernel's: gcc-9", "MAKEFLAGS=CC=gcc-")

    (guest.folder / f"machine/lib/modules/{guest.release}/build").unlink()
    assert_both_say(run, "headers of the running kernel", f"apt install linux-headers-{guest.release}")


@unloaded
def test_old_module_of_another_api_is_still_loaded(guest, upgraded):
    run = upgraded.machine.lend_to(guest)
    shutil.copy(upgraded.old_module, guest.folder)
    run("insmod old.ko")
    try:
        remedy = assert_both_say(run, f"module, {OLD}, speaks API 91.", f"program, {VERSION}, needs API 1.", RELOAD)
        run(f"{command_in(remedy)}; kstrobe doctor")
    finally:
        run("rmmod kstrobe")


@unloaded
def test_module_of_another_record_version(guest, tmp_path):
    source = DkmsMachine(tmp_path).source
    edit(source / "include/uapi/kstrobe.h", "#define KSTROBE_RECORD_VERSION ", "#define KSTROBE_RECORD_VERSION 90 + ")
    assert kbuild(source, guest.kernel, "CONFIG_DEBUG_INFO_BTF_MODULES=").returncode == 0
    shutil.copy(source / "kmod/kstrobe.ko", guest.folder)

    guest.run("insmod kstrobe.ko")
    try:
        assert_both_say(guest.run, "record version 91, but", "make install", RELOAD)
    finally:
        guest.run("rmmod kstrobe")


@unloaded
def test_old_build_of_the_same_api_works_with_a_warning(guest, upgraded):
    run = upgraded.machine.lend_to(guest)
    (guest.folder / "old.ko").write_bytes(re.sub(rb"srcversion=\w{4}", b"srcversion=0000", guest.module.read_bytes()))

    said = run("insmod old.ko; trap 'rmmod kstrobe' EXIT; kstrobe doctor").stdout
    assert re.search(f"^warn +version +the old module is still loaded.*\n.*{RELOAD}", said, re.MULTILINE)


@pytest.mark.parametrize("prefix, phrase", [
    ("setpriv --reuid=65534 --regid=65534 --clear-groups", "/dev/kstrobe is root's; run this with `sudo`"),
    ("setpriv --bounding-set=-sys_admin", "needs CAP_SYS_ADMIN"),
    ("unshare --map-root-user", "closed to user namespaces"),
], ids=["another_user", "root_without_the_capability", "user_namespace"])
def test_no_permission(guest, prefix, phrase):
    # The checkout may lie where another user cannot reach.
    guest.run("cp $(command -v kstrobe) /tmp/kstrobe")
    assert_both_say(guest.run, "no permission", phrase, prefix=f"PATH=/tmp:$PATH {prefix}")


def test_container_without_the_device_node(guest):
    def run(commands, check=True):
        return guest.run(f"unshare --mount bash -ec 'mount -t tmpfs dev /dev; {commands}'", check=check)

    remedy = assert_both_say(run, "no node", "--device /dev/kstrobe")
    run(f"{command_in(remedy)}; kstrobe doctor")


def test_too_many_captures(guest):
    assert_both_say(guest.run, "too many captures", prefix="for _ in {1..64}; do exec {held}<>/dev/kstrobe; done;")


@pytest.fixture
def throwaway_guest(request):
    """For what cannot be undone within a boot."""
    make("guest-6.12")
    with Guest("6.12", **getattr(request, "param", {})) as guest:
        guest.run("mount -t securityfs securityfs /sys/kernel/security")
        yield guest


def test_lockdown_for_confidentiality_closes_the_device(throwaway_guest):
    run = throwaway_guest.run
    run('insmod "$KSTROBE_KO"; echo integrity >/sys/kernel/security/lockdown; kstrobe doctor')

    run("device_kernel_probes lock-down")
    assert_both_say(run, "locked down for confidentiality", "lockdown=integrity")


def test_kernel_that_refuses_to_load_it(throwaway_guest, upgraded):
    run = upgraded.machine.lend_to(throwaway_guest)
    run("echo 1 >/sys/module/module/parameters/sig_enforce")
    assert "Key was rejected" in run("modprobe kstrobe", check=False).stderr
    assert_both_say(run, 'module.sig_enforce refuses the module\'s key, "DKMS module signing key"', "mokutil --import")

    run("echo integrity >/sys/kernel/security/lockdown")
    installed, = throwaway_guest.folder.glob(f"machine/lib/modules/{throwaway_guest.release}/updates/dkms/*.ko.xz")
    installed.write_bytes(lzma.compress(throwaway_guest.module.read_bytes(), preset=0))
    assert "Key was rejected" in run("modprobe kstrobe", check=False).stderr
    assert_both_say(run, "lockdown refuses the module, which is not signed")

    run("echo 1 >/proc/sys/kernel/modules_disabled")
    assert_both_say(run, "kernel.modules_disabled")


@pytest.mark.parametrize("throwaway_guest", [{"secure_boot": True, "cpus": 1}], indirect=True, ids=["ovmf"])
def test_secure_boot_refuses_the_key(throwaway_guest, upgraded):
    throwaway_guest.run("modprobe efivarfs; mount -t efivarfs efivarfs /sys/firmware/efi/efivars")
    run = upgraded.machine.lend_to(throwaway_guest)

    assert "locked down from EFI Secure Boot" in run("dmesg").stdout
    assert "Key was rejected" in run("modprobe kstrobe", check=False).stderr
    assert_both_say(run, "Secure Boot refuses the module's key", "run `mokutil --import")
