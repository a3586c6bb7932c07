# SPDX-License-Identifier: GPL-2.0
"""Each sample is named from the file that its process had mapped at that moment, and from no other."""

import re

import pytest
from pytest import approx

from compiling import compile_for
from fresh import named_share
from recording import AWAIT_SAMPLING, RECORD, Recording

USER = f"{RECORD} -e timer:u -F 499 --budget 50"
IN_TMP = "cd $(mktemp -d); cp $OLDPWD/[ab]* ."


def build(guest, flags=""):
    for name in "ab":
        compile_for(guest, name, f"hot.c -DHOT=hot_{name} {flags}")


def record(guest, script, flags=""):
    """Runs the script under the recorder, in a folder in memory that has the programs."""
    (guest.folder / "script").write_text(script)
    guest.run(f"{IN_TMP}; {USER} {flags} -o $OLDPWD/kstrobe.out -- bash -e $OLDPWD/script")
    return Recording(guest.folder / "kstrobe.out")


def hot_functions(recording, key="pid"):
    """The hot functions of each process that has any, by rising pid."""
    found = {}
    for row in recording.summary(key, "function")["rows"]:
        if row["function"].startswith("hot_"):
            found.setdefault(row[key], set()).add(row["function"])
    return [found[value] for value in sorted(found)]


def assert_whole(recording):
    for leaf in recording.weights("function").keys() & {"hot_a", "hot_b"}:
        for stack in recording.ending_in(leaf):
            assert stack.frames[0] == "_start" and stack.frames[-3:] == ("main", "mid", leaf)


@pytest.mark.guests("6.1", "6.12")
def test_binary_replaced_before_and_during_the_profile(guest):
    build(guest)
    guest.run(f"""{AWAIT_SAMPLING}; {IN_TMP}
        cp a before; cp a during
        ./before 60 & first=$!
        until [ /proc/$first/exe -ef before ]; do sleep 0.05; done; rm before; cp b before
        {USER} -a -o $OLDPWD/kstrobe.out 2>log & recorder=$!; await_sampling log
        ./during 0.7 &
        until [ /proc/$!/exe -ef during ]; do :; done; rm during; cp b during
        wait $!; kill $first $recorder; wait $recorder""")

    recording = Recording(guest.folder / "kstrobe.out")
    assert hot_functions(recording) == [{"hot_a"}, {"hot_a"}]
    assert not [path for path in recording.weights("binary") if "deleted" in path]
    assert_whole(recording)


@pytest.mark.guests("6.1", "6.12")
def test_binary_that_an_overlay_has_copied_up(guest):
    build(guest)
    recording = record(guest, """mkdir lower upper work root; mount -t tmpfs none lower; cp a lower
        mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none root
        root/a 0.3; cp b root/a; root/a 0.3; umount -l root lower""")

    assert hot_functions(recording) == [{"hot_a"}, {"hot_b"}]
    assert_whole(recording)


def test_bind_mount_and_chroot(guest):
    build(guest, "-static")
    recording = record(guest, """
        unshare -m sh -c 'mount --bind b a; exec ./a 0.3'
        mkdir -p root$PWD; cp b root$PWD/a; chroot root $PWD/a 0.3""")

    assert hot_functions(recording) == [{"hot_b"}, {"hot_b"}]
    assert_whole(recording)


@pytest.mark.parametrize("flags, script", [
    pytest.param("", """for name in a b; do mkdir -p mount; mount -t tmpfs none mount; cp $name mount/x
                            stat -c %i mount/x >>inodes; mount/x 0.4; umount -l mount; done
                        [ $(uniq inodes | wc -l) = 1 ]""", id="inode"),
    pytest.param("", "cp -p a x; ./x 0.6; touch -r a b; cp -p b x; ./x 0.6", id="path"),
    pytest.param("-Wl,--build-id=0x0123456789abcdef", "./a 0.3; ./b 0.3", id="build_id"),
    pytest.param("-Wl,--build-id=none", "./a 0.3; ./b 0.3", id="nothing"),
])
def test_binaries_that_share(guest, flags, script):
    build(guest, flags)
    recording = record(guest, script)

    assert hot_functions(recording) == [{"hot_a"}, {"hot_b"}]
    assert_whole(recording)


def test_brief_run_whose_file_is_written_over_never_gets_the_new_names(guest):
    build(guest)
    recording = record(guest, """sleep 1
        for round in $(seq 6); do cp a x; ./x 0.02; cp b x; sleep 0.05; done""")

    assert recording.weights("thread")["x"] > 0.05e9
    assert "hot_b" not in recording.weights("function")


@pytest.mark.guests("6.12")
def test_runs_of_3_ms_whose_binaries_are_deleted(guest):
    """The soak does 10,000. At fixed addresses, an emulator need not translate the loader anew for each."""
    guest.run(f"{RECORD} -e timer:u -- setarch -R fresh_binaries 150 /tmp 3")

    recording = Recording(guest.folder / "kstrobe.out")
    rows = [row for row in recording.summary("thread", "binary")["rows"] if re.fullmatch(r"fresh\d+", row["thread"])]
    in_files = sum(row["self"] for row in rows if row["binary"].startswith(("/", "[vdso]")))
    assert named_share(recording) * in_files / sum(row["self"] for row in rows) >= 0.95


@pytest.mark.guests("6.1", "arm64")
def test_deleted_binaries_are_held_on_other_kernels(guest):
    guest.run(f"{RECORD} -e timer:u --budget 50 -- setarch -R fresh_binaries 10 /tmp 40")

    assert named_share(Recording(guest.folder / "kstrobe.out")) >= 0.8


def test_brief_container_whose_root_is_gone(guest):
    """Its libraries are named too, though no process and no path leads to them any more."""
    compile_for(guest, "b.so", "hot.c -DHOT=hot_b -shared -fPIC")
    compile_for(guest, "a", "load_in_turns.c")
    recording = record(guest, """sleep 1; mkdir root
        for round in 1 2 3 4; do unshare -m sh -ec '
            mount -t tmpfs none root; cp --parents -L /lib64/ld-linux* /lib/x86_64-linux-gnu/libc.so.6 a b.so root
            echo $$ >>root/b.so; exec chroot root /a 1 0.03 /b.so'; done""")

    assert not [name for name in recording.weights("function") if name.startswith("b.so+")]
    assert hot_functions(recording) == [{"hot_b"}] * 4


@pytest.mark.guests("6.12", "arm64")
def test_deleted_library_whose_code_was_mapped_with_all_the_rest(guest):
    """That mapping is then cut up, so /proc has no link for the range that was announced."""
    compile_for(guest, "b.so", "hot.c -DHOT=hot_b -shared -fPIC -Wl,-z,noseparate-code")
    compile_for(guest, "a", "load_in_turns.c")
    recording = record(guest, "exec 7<b.so; rm b.so; ./a 1 1 /proc/self/fd/7 >/dev/null")

    assert hot_functions(recording) == [{"hot_b"}]


def test_fork_and_later_exec(guest):
    build(guest)
    recording = record(guest, "./a 0.3 ./b 0.3")

    assert hot_functions(recording) == [{"hot_a"}, {"hot_a", "hot_b"}]
    assert hot_functions(recording, "thread") == [{"hot_a"}, {"hot_b"}]
    assert_whole(recording)


def test_pid_that_is_used_again(guest):
    build(guest)
    recording = record(guest, """./a 0.3 & first=$!; wait
        until [ ${second-} ]; do
            echo $((first - 1)) >/proc/sys/kernel/ns_last_pid
            (if [ $BASHPID = $first ]; then exec ./b 0.3; fi) & wait; [ $! != $first ] || second=$!
        done""")

    assert hot_functions(recording) == [{"hot_a", "hot_b"}]
    assert hot_functions(recording, "thread") == [{"hot_a"}, {"hot_b"}]
    assert_whole(recording)


@pytest.mark.guests("6.12", "arm64")
def test_libraries_in_turns_at_one_address(guest):
    build(guest, "-shared -fPIC")
    compile_for(guest, "a_loader", "load_in_turns.c")
    recording = record(guest, "./a_loader 30 0.02 ./a ./b >addresses; [ $(uniq addresses | wc -l) = 1 ]")

    a, b = recording.weight_under("hot_a"), recording.weight_under("hot_b")
    assert a / (a + b) == approx(0.5, abs=0.08)
    assert all(stack.frames[-3:-1] == ("main", "mid") for stack in recording.ending_in("hot_b"))
