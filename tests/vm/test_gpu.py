# SPDX-License-Identifier: GPL-2.0
"""The gpu profiler, with no GPU: the real runtime's launch calls run and fail, and a mock stands for the driver."""

import pytest

from compiling import SOURCES, compile_for
from conda import from_conda
from recording import RECORD, Recording

GPU = f"{RECORD} --profiler gpu --budget 50"
LAUNCHES = {("vector_add", "128x2x3", "32x4x5"): 5, ("reduce_rows", "7x8x9", "64x1x2"): 3}


def real_runtime(release):
    folder = from_conda("cudart", release) / "lib"
    return folder, f"{folder}/libcudart.so.{release} -Wl,-rpath,{folder}"


def launches(guest):
    rows = Recording(guest.folder / "kstrobe.out").summary("function", "gpu.grid", "gpu.block")["rows"]
    return {(row["function"], row["gpu.grid"], row["gpu.block"]): row["self"] for row in rows if row["self"]}


@pytest.mark.parametrize("release", ["12", "13"])
def test_launches_through_the_real_runtime(guest, release):
    compile_for(guest, "launches", f"launches.c {real_runtime(release)[1]}")

    guest.run(f"{GPU} -- ./launches")

    assert launches(guest) == LAUNCHES
    [stack] = Recording(guest.folder / "kstrobe.out").ending_in("vector_add")
    assert stack.frames[-4:] == ("main", "forward", "cudaLaunchKernel", "vector_add")


@pytest.mark.guests("6.1", "6.12")
def test_launch_through_runtime_and_driver_counts_once(guest):
    compile_for(guest, "libcuda.so", "-shared -fPIC -Wl,-soname,libcuda.so cuda_mock.c")
    compile_for(guest, "launches", f"-DHAS_DRIVER launches.c {guest.folder}/libcuda.so -Wl,-rpath,$ORIGIN")

    guest.run(f"{GPU} -- ./launches")

    assert launches(guest) == LAUNCHES | {("compiled_late", "1x2x3", "4x5x6"): 1, ("reduce_rows", "6x5x4", "3x2x1"): 1,
                                          ("[unknown kernel]", "1x1x1", "1x1x1"): 1}


def test_launches_from_python_have_its_frames(guest):
    folder, flags = real_runtime("12")
    compile_for(guest, "libkernels.so", f"-shared -fPIC launches.c {flags}")

    guest.run(f"LD_LIBRARY_PATH={folder} {GPU} -- /usr/bin/python3 -S {SOURCES}/launches.py")

    assert launches(guest) == {("vector_add", "128x2x3", "32x4x5"): 100}
    stacks = Recording(guest.folder / "kstrobe.out").stacks()
    in_python = [stack for stack in stacks if any(frame.startswith("train_step") for frame in stack.frames)]
    assert {stack.frames[-3:] for stack in in_python} == {("forward", "cudaLaunchKernel", "vector_add")}


def test_program_without_cuda_is_refused(guest):
    result = guest.run(f"unshare -m sh -c 'mount --bind /dev/null /etc/ld.so.cache; {GPU} -- true'", check=False)

    assert "found neither CUDA's runtime nor its driver" in result.stderr
