# SPDX-License-Identifier: GPL-2.0
"""Launches kernels through a library that it loads, as a framework does."""

import ctypes
import time

kernels = ctypes.CDLL("./libkernels.so")


def train_step():
    kernels.forward(2)


for _ in range(50):
    train_step()
    time.sleep(0.06)
