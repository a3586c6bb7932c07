# SPDX-License-Identifier: GPL-2.0
"""`kstrobe doctor` on machines that are laid out in a folder. tests/vm/test_install.py has the real ones."""

import lzma
import os
import random
import re
import shutil
import struct
import subprocess

import pytest

from checkout import TOP

VERSION = (TOP / "VERSION").read_text().strip()
RELEASE = "6.1.0-9-amd64"
MODULES = f"lib/modules/{RELEASE}"
MODULE = f"{MODULES}/updates/dkms/kstrobe.ko"
TREE = f"var/lib/dkms/kstrobe/{VERSION}"
INSTALL = f"dkms install kstrobe/{VERSION}"
RELOAD = "modprobe -r kstrobe && modprobe kstrobe"
SIGNER = "DKMS module signing key"
BUILT_IN_KEYS = "1c4e1f2a I------     1 perm 1f0b0000     0     0 keyring   .builtin_trusted_keys: 1\n"
SECURE_BOOT = "sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
PENDING_KEYS = "sys/firmware/efi/efivars/MokNew-605dab50-e046-4300-abb6-3dd810dd8b23"


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, **options).stdout


class Machine:
    """Begins as a Debian host on which DKMS has installed the module, and nobody has loaded it."""

    def __init__(self, root, kstrobe):
        self.root, self.kstrobe = root, kstrobe
        self.write("proc/sys/kernel/osrelease", RELEASE + "\n")
        self.write("proc/modules")
        self.write("usr/sbin/dkms")
        self.write("usr/bin/gcc-12")
        self.write(f"usr/src/kstrobe-{VERSION}/dkms.conf")
        self.write(f"{MODULES}/build/include/generated/autoconf.h")
        self.write(f"{MODULES}/build/.config", 'CONFIG_CC_VERSION_TEXT="gcc-12 (Debian 12.2.0-14) 12.2.0"\n')
        self.write(f"{TREE}/{RELEASE}/x86_64/module/kstrobe.ko")
        self.install()

    def write(self, path, content=""):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)

    def remove(self, path):
        run("rm", "-rf", self.root / path)

    def index(self):
        run(shutil.which("depmod", path="/usr/sbin:/sbin"), "-b", self.root, RELEASE)

    def install(self, version=VERSION, release=RELEASE):
        fields = f"version={version}\\0srcversion=AAAA\\0vermagic={release} SMP mod_unload \\0name=kstrobe\\0"
        self.write(MODULE)
        source = f'.section .modinfo, "a"\n.ascii "{fields}"\n.text\n.globl init_module\ninit_module:\n'
        run("as", "-o", self.root / MODULE, input=source.encode())
        self.index()

    def unbuild(self):
        self.remove(MODULE)
        self.remove(f"{TREE}/{RELEASE}")

    def fail_build(self, output, release=RELEASE):
        self.unbuild()
        heading = f"DKMS make.log for kstrobe-{VERSION} for kernel {release} (x86_64)\n"
        self.write(f"{TREE}/build/make.log", heading.encode() + output)

    def load(self, version=VERSION, srcversion="AAAA"):
        self.write("sys/module/kstrobe/version", version + "\n")
        self.write("sys/module/kstrobe/srcversion", srcversion + "\n")
        self.write("sys/class/misc/kstrobe/dev", "10:122\n")

    def boot_securely(self, enrolled=None):
        self.write(SECURE_BOOT, b"\6\0\0\0\1")
        self.write("sys/kernel/security/lockdown", "none [integrity] confidentiality\n")
        key = f"0a1b2c3d I------     1 perm 1f010000     0     0 asymmetri {SIGNER}: 77ab: X509.rsa 77ab []\n"
        self.write("proc/keys", BUILT_IN_KEYS + (key if enrolled else ""))
        self.write("sys/firmware/efi/mok-variables/MokListRT", bytes(44) + (enrolled or b""))

    def sign(self, key):
        """Appends a signature as the kernel's sign-file does: PKCS#7, struct module_signature, and a marker."""
        module = self.root / MODULE
        signature = run("openssl", "cms", "-sign", "-binary", "-noattr", "-nocerts", "-outform", "DER",
                        "-signer", key.pem, "-inkey", key.pem, "-in", module)
        trailer = struct.pack(">BBBBB3xI", 0, 0, 2, 0, 0, len(signature)) + b"~Module signature appended~\n"
        module.write_bytes(module.read_bytes() + signature + trailer)

    def doctor(self):
        """The findings, as {subject: (verdict, text with its remedy)}. No laid-out device can answer."""
        result = self.kstrobe("doctor", "--root", self.root, check=False)
        assert (result.returncode, result.stderr) == (1, "")
        assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]|\(null\)", result.stdout)
        rows = re.findall(r"^(ok|note|warn|FAIL) +(\w+) +(.*(?:\n +-> .*)?)", result.stdout, re.M)
        return {subject: (verdict, text) for verdict, subject, text in rows}

    def expect(self, subject, *phrases):
        """The first obstacle, which is what a failing command prints, is about this and says all that."""
        first = next((name, text) for name, (verdict, text) in self.doctor().items() if verdict == "FAIL")
        assert first[0] == subject
        for phrase in phrases:
            assert phrase in first[1]


class Key:
    def __init__(self, folder):
        self.pem = folder / "key.pem"
        self.pem.write_bytes(run("openssl", "req", "-new", "-x509", "-nodes", "-subj", f"/CN={SIGNER}",
                                 "-newkey", "rsa:2048", "-keyout", "-"))
        self.certificate = run("openssl", "x509", "-in", self.pem, "-outform", "DER")


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return [Key(tmp_path_factory.mktemp("key")) for _ in range(2)]


@pytest.fixture
def machine(tmp_path, kstrobe):
    return Machine(tmp_path / "a root", kstrobe)


def test_installed_but_not_loaded(machine):
    machine.expect("loaded", "installed but not loaded", "`modprobe kstrobe`")
    assert machine.doctor()["installed"] == ("ok", f"/{MODULE}, version {VERSION}")


def test_compressed_module_is_read(machine):
    machine.write(MODULE + ".xz", lzma.compress((machine.root / MODULE).read_bytes()))
    machine.remove(MODULE)
    machine.index()
    assert machine.doctor()["installed"] == ("ok", f"/{MODULE}.xz, version {VERSION}")


def test_nothing_installed(machine):
    machine.unbuild()
    machine.remove("usr/src")
    machine.expect("source", "not installed", "run `make install`")
    machine.remove("usr/sbin/dkms")
    machine.expect("source", "`apt install dkms`, then `make install`")


def test_source_installed_without_dkms(machine):
    machine.unbuild()
    machine.remove("usr/sbin/dkms")
    machine.expect("source", "DKMS is not installed", f"apt install dkms && {INSTALL}")


def test_never_built(machine):
    machine.unbuild()
    machine.expect("installed", "has not been built", INSTALL)


def test_built_but_not_installed(machine):
    machine.remove(MODULE)
    machine.expect("installed", "but not installed", f"{INSTALL} --force")


def test_headers_missing_for_the_booted_kernel(machine):
    machine.unbuild()
    machine.remove(f"{MODULES}/build")
    os.symlink("/usr/src/headers-that-were-removed", machine.root / MODULES / "build")
    machine.expect("headers", RELEASE, f"apt install linux-headers-{RELEASE} && {INSTALL}")


def test_missing_headers_do_not_hinder_a_module_that_is_built(machine):
    machine.remove(f"{MODULES}/build")
    machine.expect("loaded")
    assert machine.doctor()["headers"][0] == "warn"


@pytest.mark.parametrize("banner, program, package", [
    ("gcc-13 (Debian 13.2.0-25) 13.2.0", "gcc-13", "gcc-13"),
    ("x86_64-linux-gnu-gcc-14 (Debian 14.2.0-19) 14.2.0", "x86_64-linux-gnu-gcc-14", "gcc-14"),
    ("gcc (GCC) 11.4.1 20231218 (Red Hat 11.4.1-3)", "gcc", "gcc-11"),
    ("Debian clang version 16.0.6 (15~deb12u1)", "clang", "clang-16"),
])
def test_kernels_compiler_is_not_installed(machine, banner, program, package):
    machine.unbuild()
    machine.write(f"{MODULES}/build/.config", f'CONFIG_CC_VERSION_TEXT="{banner}"\n')
    machine.expect("compiler", f", {program}, is not installed", f"apt install {package} && ", f"CC={package} ")


def compiler_warning(used):
    return ("warning: the compiler differs from the one used to build the kernel\n"
            "  The kernel was built by: gcc-12 (Debian 12.2.0-14) 12.2.0\n"
            f"  You are using:           {used}\n"
            "gcc: error: unrecognized command-line option '-ftrivial-auto-var-init=zero'\n").encode()


def test_build_failed_under_another_compiler(machine):
    machine.fail_build(compiler_warning("gcc (Ubuntu 11.4.0-1ubuntu1~22.04) 11.4.0"))
    machine.expect("compiler", "gcc-11, not gcc-12", f"MAKEFLAGS=CC=gcc-12 {INSTALL}")


def test_another_revision_of_the_compiler_is_not_blamed(machine):
    machine.fail_build(compiler_warning("gcc (Debian 12.3.0-1) 12.3.0"))
    machine.expect("installed", "failed to build", "unrecognized command-line option")


def test_failed_build_names_its_log_and_stays_text(machine):
    machine.fail_build(b"ring.c:9:1: error: \x1b[2Jno such \xff member\r\nmake[1]: *** [ring.o] Error 1\n")
    machine.expect("installed", rf"failed to build the module for {RELEASE}: \x1b[2Jno such", f"/{TREE}/build/make.log")


def test_failure_for_another_kernel_is_not_this_ones(machine):
    machine.fail_build(b"ring.c:9:1: error: no such member\n", release=RELEASE + "-rt")
    machine.expect("installed", "has not been built")


def test_built_only_for_other_kernels(machine):
    machine.unbuild()
    for release in ("6.1.0-10-amd64", "6.1.0-8-amd64"):
        machine.write(f"{TREE}/{release}/x86_64/module/kstrobe.ko")
    machine.expect("installed", f"for 6.1.0-8-amd64, 6.1.0-10-amd64, but the running kernel is {RELEASE}",
                   f"{INSTALL} -k {RELEASE}")


def test_file_copied_from_another_kernel(machine):
    machine.install(release="6.12.1")
    machine.expect("installed", "built for Linux 6.12.1", f"{INSTALL} --force")


def test_damaged_file(machine):
    machine.write(MODULE, b"\x7fELF")
    machine.expect("installed", "is damaged", f"{INSTALL} --force")


def test_installed_module_of_another_version(machine):
    machine.install(version="0.0.1")
    verdict, text = machine.doctor()["installed"]
    assert verdict == "warn" and f"is version 0.0.1, and this program is {VERSION}" in text


@pytest.mark.parametrize("loaded, phrase", [
    ({"version": "0.0.1"}, f"version 0.0.1, while {VERSION} is installed"),
    ({"srcversion": "BBBB"}, f"another build of {VERSION}"),
])
def test_old_module_still_loaded(machine, loaded, phrase):
    machine.load(**loaded)
    verdict, text = machine.doctor()["version"]
    assert verdict == "warn" and "old module is still loaded" in text and phrase in text and RELOAD in text


def test_program_upgraded_without_its_module(machine):
    machine.install(version="0.0.1")
    machine.load(version="0.0.1")
    verdict, text = machine.doctor()["version"]
    assert verdict == "warn" and "make install" in text


def test_secure_boot_refuses_an_unsigned_module(machine):
    machine.boot_securely()
    machine.expect("signature", "Secure Boot refuses the module, which is not signed", "mokutil --import")


def test_secure_boot_refuses_the_key(machine, keys):
    machine.sign(keys[0])
    machine.boot_securely()
    machine.expect("signature", f'Secure Boot refuses the module\'s key, "{SIGNER}"',
                   "mokutil --import /var/lib/dkms/mok.pub")


def test_key_waits_for_the_reboot(machine, keys):
    machine.sign(keys[0])
    machine.boot_securely()
    machine.write(PENDING_KEYS, bytes(48) + keys[0].certificate)
    machine.expect("signature", "waiting to be enrolled")


def test_key_is_enrolled(machine, keys):
    machine.sign(keys[0])
    machine.boot_securely(enrolled=keys[0].certificate)
    machine.expect("loaded")
    assert machine.doctor()["signature"][0] == "ok"


def test_an_earlier_key_of_the_same_name_is_enrolled(machine, keys):
    machine.sign(keys[1])
    machine.boot_securely(enrolled=keys[0].certificate)
    machine.expect("signature", "refuses the module's key")


def test_key_is_not_blamed_by_a_user_who_cannot_see_it(machine, keys):
    machine.sign(keys[0])
    machine.boot_securely()
    machine.write("proc/keys")
    assert machine.doctor()["signature"][0] == "note"


def test_secure_boot_alone_enforces_nothing(machine):
    machine.write(SECURE_BOOT, b"\6\0\0\0\1")
    machine.expect("loaded")


@pytest.mark.parametrize("release, verdict", [
    ("4.19.0-27-amd64", "FAIL"), ("5.15.0-91-generic", "FAIL"), ("6.0.12", "FAIL"),
    ("6.1.0", "ok"), ("6.10.3", "ok"), ("10.0.0", "ok"),
])
def test_oldest_kernel(machine, release, verdict):
    machine.write("proc/sys/kernel/osrelease", release + "\n")
    findings = machine.doctor()
    assert findings["kernel"][0] == verdict
    assert ("headers" in findings) == (verdict == "ok"), "no advice on building what cannot be built"


def test_kernel_without_modules(machine):
    machine.remove("proc/modules")
    machine.expect("modules", "cannot load modules", "--source perf")


def test_modules_disabled(machine):
    machine.write("proc/sys/kernel/modules_disabled", "1\n")
    machine.expect("modules", "kernel.modules_disabled", "modules-load.d")


def test_container_whose_host_has_no_module(machine):
    machine.write(".dockerenv")
    machine.remove("lib/modules")
    machine.expect("container", "on the host", "--device /dev/kstrobe")


def test_container_without_the_device_node(machine):
    machine.write("run/.containerenv")
    machine.remove("lib/modules")
    machine.remove("usr/src")
    machine.load()
    machine.expect("device", "--device /dev/kstrobe", "mknod -m 600 /dev/kstrobe c 10 122")


def test_something_else_in_the_devices_place(machine):
    machine.write("dev/kstrobe")
    machine.expect("device", "does not answer", "rm /dev/kstrobe")


@pytest.mark.parametrize("path, content, subject, phrase", [
    ("sys/bus/event_source/devices/software/type", "1", "counters", "there is no PMU"),
    ("sys/bus/event_source/devices/cpu/type", "4", "counters", "there is a PMU (cpu)"),
    ("sys/bus/event_source/devices/armv8_pmuv3/cpus", "0-1", "counters", "there is a PMU (armv8_pmuv3)"),
    ("proc/sys/kernel/kptr_restrict", "1\n", "symbols", "root can name"),
    ("proc/sys/kernel/kptr_restrict", "2\n", "symbols", "have no names"),
    ("proc/sys/kernel/perf_event_paranoid", "3\n", "perf", "perf_event_paranoid is 3"),
])
def test_notes(machine, path, content, subject, phrase):
    machine.write(path, content)
    verdict, text = machine.doctor()[subject]
    assert verdict == "note" and phrase in text


def test_any_wreck_has_an_obstacle_with_a_remedy_and_is_left_alone(tmp_path, kstrobe):
    whole = Machine(tmp_path / "whole", kstrobe)
    whole.boot_securely()
    whole.load()
    files = sorted(path.relative_to(whole.root) for path in whole.root.rglob("*") if path.is_file())
    # depmod's indexes are for libkmod to judge, as they are when modprobe runs.
    files = [file for file in files if not file.name.startswith("modules.")]
    choice = random.Random(1)
    machine = Machine(tmp_path / "wreck", kstrobe)

    for _ in range(40):
        shutil.rmtree(machine.root)
        shutil.copytree(whole.root, machine.root)
        for file in choice.sample(files, 4):
            machine.write(file, choice.randbytes(choice.choice([0, 1, 200])))
        for file in choice.sample(files, 3):
            machine.remove(choice.choice([file, file.parent]))
        before = run("ls", "-lR", "--full-time", machine.root)

        faults = [(verdict, text) for verdict, text in machine.doctor().values() if verdict in ("FAIL", "warn")]
        assert any(verdict == "FAIL" for verdict, _ in faults)
        assert all("\n" in text for _, text in faults)
        assert run("ls", "-lR", "--full-time", machine.root) == before


@pytest.mark.parametrize("argument", ["--fix", "everything"])
def test_wrong_usage(kstrobe, argument):
    result = kstrobe("doctor", argument, check=False)
    assert result.returncode == 2 and argument in result.stderr
