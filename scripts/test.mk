# SPDX-License-Identifier: GPL-2.0
# What the tests run, and `make test`. docs/testing.md explains both.

.PHONY: test test-chdb every-kernel trial soak guest-programs arm64

# The tests build what they use as they come to it, but for what both lanes use. T holds arguments for pytest.
test:
	$(Q)scripts/deps.sh test
	$(Q)$(MAKE) $(JOBS) all guest-programs man
	$(Q)$(if $(T),,scripts/both-lanes.sh) $(PYTHON) -m pytest $(T)

# The tests of the stores, on a current ClickHouse.
test-chdb:
	$(Q)scripts/deps.sh test
	$(Q)$(PYTHON) -m pytest tests/user --chdb -k chdb $(T)

every-kernel:
	$(Q)scripts/deps.sh module cross
	+$(Q)$(kbuild_environment) scripts/every-kernel.sh

trial:
	$(Q)scripts/deps.sh trial
	$(Q)$(PYTHON) -m pytest tests/vm/trial.py -rfEsP $(T)

MINUTES ?= 20
SEED ?= 1

soak:
	$(Q)scripts/deps.sh test
	$(Q)$(PYTHON) -m pytest tests/vm/test_soak.py tests/vm/test_nothing_left_behind.py -rfEsP --soak $(MINUTES) \
		--soak-seed $(SEED) --guest 6.12 --guest debug-soak --guest 6.12-rt --guest 6.1-rt $(T)

cmocka_programs := $(patsubst tests/user/%.c,$(O)/tests/%,$(wildcard tests/user/test_*.c))
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all

$(cmocka_programs) $(O)/tests/store_driver $(O)/tests/sites_driver $(O)/tests/ring_driver: \
		$(O)/tests/%: $(O)/obj/tests/user/%.o $(O)/libcollector.a $(O)/libkstrobe.a
	$(call link,-lcmocka)

$(O)/bench/%: $(O)/obj/tests/bench/%.o $(O)/libkstrobe.a
	$(link)

ifeq ($(filter %/sanitized,$(O)),)
$(O)/sanitized/%: FORCE
	$(Q)$(MAKE) O=$(O)/sanitized CFLAGS='-O1 -g $(SANITIZERS)' $@
endif

# Every function of these programs has a frame, so a test can state the stacks that it expects.
GUEST_CFLAGS := $(WARNINGS) -O1 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fno-optimize-sibling-calls \
	-pthread -D_GNU_SOURCE -Iinclude
guest_programs := $(patsubst tests/vm/programs/%.c,$(O)/programs/%,$(wildcard tests/vm/programs/*.c))

guest-programs: $(guest_programs)

$(O)/programs.flags: FORCE
	$(call remember,$(CC) $(GUEST_CFLAGS))

$(guest_programs): $(O)/programs/%: tests/vm/programs/%.c $(O)/programs.flags
	$(call step,CC)
	$(Q)$(CC) $(GUEST_CFLAGS) -MMD -MP -o $@ $< $(if $(findstring <cmocka.h>,$(file <$<)),-lcmocka)

# The libraries come first, or two builds at once would both install them.
arm64: web-libraries
	$(Q)root=$$(scripts/arm64-root.sh) && \
	PKG_CONFIG_SYSROOT_DIR=$$root PKG_CONFIG_LIBDIR=$$root/usr/lib/aarch64-linux-gnu/pkgconfig:$$root/usr/share/pkgconfig \
	$(MAKE) O=$(O)/arm64 CC="aarch64-linux-gnu-gcc --sysroot=$$root" AR=aarch64-linux-gnu-ar all guest-programs

# guest-NAME: all that runs in a guest with that kernel.
x86_guests := guest-6.1 guest-6.12 guest-6.1-rt guest-6.12-rt guest-debug
arm64_guests := guest-arm64 guest-arm64-6.12
.PHONY: $(x86_guests) $(arm64_guests) kunit-modules faulty-module busy-modules

$(x86_guests): all guest-programs
$(arm64_guests): arm64
$(x86_guests) $(arm64_guests): guest-%:
	$(Q)$(MAKE) module KERNEL=$*

guest-debug: kunit-modules faulty-module

kunit-modules:
	+$(Q)KERNEL=debug $(kbuild_environment) scripts/module.sh tests/kunit $(O)/kmod

faulty-module:
	+$(Q)KERNEL=debug $(kbuild_environment) scripts/module.sh tests/vm/faulty $(O)/kmod

# For the guest that KERNEL names.
busy-modules:
	+$(Q)$(kbuild_environment) scripts/module.sh tests/vm/busy $(O)/kmod
