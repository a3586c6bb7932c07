# SPDX-License-Identifier: GPL-2.0
"""Compiled code through the module: in containers, and of real Node, Java and Erlang."""

import os
import shutil

from recording import AWAIT_SAMPLING, RECORD, Recording
from runtime_programs import ERLANG, JAVA, NODE, compile_erlang, compile_java, names_by_thread, samples_through

JIT = "/programs/jit"
# As pid 1 and an ordinary user, with a /tmp of its own.
CONTAINER = """contain() {
    unshare --pid --fork --mount-proc sh -c 'cp -r . /run/work; cp $(which jit) /run/work; chmod -R a+rwX /run/work
        mount -t tmpfs tmp /tmp; cd /run/work; exec setpriv --reuid 65534 --regid 65534 --clear-groups "$@"' - "$@"
}; trap 'rm -rf /run/work' EXIT"""


def named(guest, *endings):
    """Native frames are named on the host, which is much quicker, and only in the files whose paths end thus."""
    recording = Recording(guest.folder / "kstrobe.out")
    folder = guest.folder / "symbols"
    folder.mkdir()
    for path in recording.weights("binary"):
        if path.endswith(endings) and os.path.exists(path):
            shutil.copy(path, folder)
    recording.arguments += ["--symbols", str(folder)]
    return recording


def test_map_that_grows_and_reuses_an_address_inside_a_container(guest):
    guest.run(f"""{AWAIT_SAMPLING}; {CONTAINER}
        {RECORD} -a --raw -e timer:u -F 299 --window 5m 2>log & await_sampling log
        echo 10000000 1000 of_the_host >/tmp/perf-1.map
        contain ./jit memfd sh 'echo 10000000 100 first >$MAP' run one 0 0.3 run gap 100 0.1 sh 'sleep 1' \\
            sh 'echo 10000000 100 second >>$MAP' run two 0 0.5
        jit anonymous sh 'echo 10000000 100 planted >/tmp/new; chown 1234 /tmp/new; mv /tmp/new $MAP' \\
            run other 0 0.2
        kill -INT $!; wait $!; rm /tmp/perf-*.map""")

    recording = named(guest, JIT)
    assert names_by_thread(recording) == {"one": "first", "gap": "[anon]", "two": "second", "other": "[anon]"}
    assert "belongs to another user" in (guest.folder / "log").read_text()


def test_map_of_an_earlier_process_with_that_pid(guest):
    guest.run(f"""{RECORD} --raw -e timer:u -F 299 -- bash -ec '
        jit anonymous sh "echo 10000000 100 earlier >\\$MAP" run one 0 0.2 sh "sleep 1" & first=$!; wait
        echo $((first - 1)) >/proc/sys/kernel/ns_last_pid; jit anonymous run two 0 0.2 & wait
        [ $! = $first ]; rm /tmp/perf-$first.map' 2>log""")

    assert names_by_thread(named(guest, JIT)) == {"one": "earlier", "two": "[anon]"}


def test_node(guest):
    guest.run(f"{RECORD} --raw -F 199 -- {NODE} 2; rm /tmp/perf-*.map", timeout=400)

    # Debian's Node is a library, which has the names of few of its own functions.
    recording = named(guest, "/node", "/libnode.so.108")
    assert samples_through(recording, "_start", "node::Start", "outer", "squeeze", ("node::", "v8::")) > 5
    assert samples_through(recording, "_start", "node::Start", "outer", "hot") > 5


def test_java_in_a_container(guest):
    compile_java(guest.folder)
    result = guest.run(f"""{CONTAINER}
        contain {JAVA} -XX:+PreserveFramePointer Work stop >/tmp/output &
        until grep -qs warm /tmp/output; do kill -0 $!; sleep 0.2; done
        {RECORD} --raw -F 199 -p $! -d 3
        touch /run/work/stop; wait $!; cat /tmp/output; rm /tmp/output""", timeout=400)

    recording = named(guest, "/libjli.so", "/libzip.so")
    assert result.stdout == "warm\n"
    assert samples_through(recording, "JavaMain", "Work.outer", "Work.squeeze", "Java_java_util_zip_Deflater") > 5
    assert samples_through(recording, "JavaMain", "Work.outer", "Work.hot") > 5


def test_erlang(guest):
    compile_erlang(guest.folder)
    guest.run(f"""HOME=/tmp {RECORD} --raw -F 199 -- {ERLANG} +JPperf true -run work main 2
        rm /tmp/perf-*.map /tmp/jit-*.dump""", timeout=400)

    recording = named(guest, "/beam.smp")
    assert samples_through(recording, "work:main/1", "work:outer/3", "work:hot/2") > 5
    assert samples_through(recording, "work:same/2", "eq") > 5
