# SPDX-License-Identifier: GPL-2.0
"""A pytest plugin: the `guest` fixture. Tests are ordered so that each guest boots once, and one runs at a time."""

import re

import pytest

from checkout import BuildError, make
from guest import NAMES, Guest, GuestError, options_of

DEFAULT_GUESTS = ("6.12",)
LOAD_MODULE = '[ -d /sys/module/kstrobe ] || insmod "$KSTROBE_KO"'
UNLOAD_MODULE = "[ ! -d /sys/module/kstrobe ] || rmmod kstrobe"

# In the guest, -1 is every process but the agent and the caller. A process holds its files until it is a zombie.
END_LEFTOVERS = """
kill -KILL -1 2>/dev/null || true
for process in /proc/[0-9]*; do
    while [[ ${process#/proc/} != @(1|$$) && -e $process/exe ]]; do sleep 0.05; done
done
"""


class GuestKeeper:
    """Holds the one guest that is up, and replaces it when another is wanted or it has failed."""

    def __init__(self, folders):
        self.folders = folders
        self.guest = None
        self.unbootable = {}

    def get(self, name):
        if self.guest and self.guest.name == name and self.guest.healthy:
            return self.guest

        self.close()
        if name not in self.unbootable:
            options = options_of(name)
            try:
                make(f"guest-{options['kernel']}")
                self.guest = Guest(**options, state=self.folders.mktemp(f"guest-{name}-"))
                return self.guest
            except (BuildError, GuestError) as error:
                self.unbootable[name] = str(error)
        pytest.fail(f"guest {name} could not be started: {self.unbootable[name]}", pytrace=False)

    def close(self):
        if self.guest:
            self.guest.close()
        self.guest = None


@pytest.fixture(scope="session")
def guest_keeper(tmp_path_factory):
    keeper = GuestKeeper(tmp_path_factory)
    yield keeper
    keeper.close()


@pytest.fixture
def guest(request, guest_keeper):
    """A running Guest with an empty working folder and, unless the marker says module=False, the module loaded."""
    marker = request.node.get_closest_marker("guests")
    guest = guest_keeper.get(request.param)
    guest.new_folder(re.sub(r"\W", "_", request.node.originalname))
    guest.run(LOAD_MODULE if not marker or marker.kwargs.get("module", True) else UNLOAD_MODULE)
    yield guest
    if guest.healthy:
        guest.run(END_LEFTOVERS)


def pytest_generate_tests(metafunc):
    if "guest" not in metafunc.fixturenames:
        return
    marker = metafunc.definition.get_closest_marker("guests")
    names = marker.args if marker and marker.args else DEFAULT_GUESTS
    if unknown := set(names) - set(NAMES):
        pytest.fail(f"no guest is named {', '.join(unknown)}; there are {', '.join(NAMES)}", pytrace=False)
    metafunc.parametrize("guest", names, indirect=True)


def guest_name(item):
    return item.callspec.params.get("guest") if hasattr(item, "callspec") else None


def pytest_addoption(parser):
    parser.addoption("--guest", action="append", choices=[*NAMES, "none"],
                     help="run only this guest's tests, or with 'none' those that use no guest; may be repeated")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if chosen := config.getoption("guest"):
        config.hook.pytest_deselected(items=[item for item in items if (guest_name(item) or "none") not in chosen])
        items[:] = [item for item in items if (guest_name(item) or "none") in chosen]

    order = (None, *NAMES)
    items.sort(key=lambda item: (order.index(guest_name(item)), item.get_closest_marker("last") is not None))
