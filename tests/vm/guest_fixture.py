# SPDX-License-Identifier: GPL-2.0
"""A pytest plugin: the `guest` fixture. Tests are ordered so that each guest boots once, and one runs at a time."""

import re

import pytest

from checkout import BuildError, make
from guest import GUESTS, NAMES, EmulatorFault, Guest, GuestError

DEFAULT_GUESTS = ("6.12",)
# Their tests run only if --guest names them.
ONLY_BY_NAME = ("6.1-rt",)

# In the guest, -1 is every process but the agent and the caller. With them gone, nothing may hold the module.
CLEAN_UP = """
kill -KILL -1 2>/dev/null || true
[[ -d /sys/module/kstrobe ]] || exit 0
while [[ $(</sys/module/kstrobe/refcnt) != 0 ]]; do sleep 0.1; done
echo loaded
"""


class GuestKeeper:
    """Holds the one guest that is up, and replaces it when another is wanted or it has failed."""

    def __init__(self, folders):
        self.folders = folders
        self.guest = None
        self.module_loaded = False
        self.unbootable = {}

    def get(self, name):
        if self.guest and self.guest.name == name and self.guest.healthy:
            return self.guest

        self.close()
        self.module_loaded = False
        if name not in self.unbootable:
            options = GUESTS[name]
            try:
                make(f"guest-{options['kernel']}")
                self.guest = Guest(**options, state=self.folders.mktemp(f"guest-{name}-"))
                return self.guest
            except EmulatorFault:
                raise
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

    wanted = not marker or marker.kwargs.get("module", True)
    if guest_keeper.module_loaded != wanted:
        guest.run('insmod "$KSTROBE_KO"' if wanted else "rmmod kstrobe")
        guest_keeper.module_loaded = wanted

    # A job costs the debug guest seconds, and many tests only look at what an earlier one has run.
    jobs_before = guest.jobs_run
    yield guest
    if guest.healthy and guest.jobs_run != jobs_before:
        guest_keeper.module_loaded = guest.run(CLEAN_UP, timeout=60).stdout == "loaded\n"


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
    parser.addoption("--lane", type=int, choices=(1, 2), help="run only one of the two parts of `make test`")
    parser.addoption("--soak", type=float, default=0, metavar="MINUTES", help="the length of test_soak.py's long form")
    parser.addoption("--soak-seed", type=int, default=1, metavar="NUMBER")


def lane_of(item):
    """The second lasts about as long as tests/user. Guests then have the machine alone, as their figures need."""
    return 1 if guest_name(item) or item.nodeid.startswith("tests/user/") else 2


def pytest_ignore_collect(collection_path, config):
    """To collect a cmocka program builds it, which two lanes must not do at once."""
    return (config.getoption("lane") == 2 and collection_path.suffix == ".c") or None


def is_wanted(config, item):
    name = guest_name(item)
    if config.getoption("lane") not in (None, lane_of(item)):
        return False
    if chosen := config.getoption("guest"):
        if (name or "none") not in chosen:
            return False
    elif name in ONLY_BY_NAME:
        return False
    return config.getoption("soak") or not any(name in marker.args for marker in item.iter_markers("soak_only"))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(config, item)])
    items[:] = [item for item in items if is_wanted(config, item)]

    order = (None, *NAMES)
    items.sort(key=lambda item: (order.index(guest_name(item)),
                                 *(item.get_closest_marker(late) is not None for late in ("ruins_guest", "last"))))
