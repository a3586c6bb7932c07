# SPDX-License-Identifier: GPL-2.0
#
#   make                 the programs, in build/bin/, and the SDK, in build/lib/ and build/include/
#   make module          build/kmod/RELEASE/kstrobe.ko for the running kernel, or for KVER=RELEASE, KDIR=HEADERS
#                        or KERNEL=NAME (a guest's: see scripts/kernel.sh)
#   make install         see scripts/install.mk
#   make deb             the Debian packages, in build/deb/
#   make deps            installs what the programs and the module are built with
#   make demo | test | lint | bench | fuzz | soak | trial      each installs what it needs first
#
# O=FOLDER builds elsewhere than in build/. V=1 shows the commands.

VERSION := $(file <VERSION)
O ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PYTHON := /usr/bin/python3
LIBRARIES := glib-2.0 gio-unix-2.0 libprotobuf-c libzstd zlib libxxhash jansson libelf libdw liblzma libkmod capstone \
	libnl-genl-3.0 yaml-0.1 libmicrohttpd sqlite3

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all module deps demo bench clean FORCE

# $(call step,TAG) opens a recipe: it makes the target's folder and prints one line in place of the command.
Q := $(if $(V),,@)
step = @mkdir -p $(@D) $(if $(V),,&& printf '  %-7s %s\n' $(1) $@)

# $(call remember,TEXT) is the recipe of a file that changes when TEXT does, and only then.
remember = @mkdir -p $(@D) && text='$(subst ','\'',$(1))' && \
	{ printf '%s\n' "$$text" | cmp -s - $@ || printf '%s\n' "$$text" >$@; }

# A sub-make that uses every CPU, unless the user chose otherwise.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

# pkg-config is asked at first use, since the targets that install the libraries run before there are any.
library_flags = $(shell $(PKG_CONFIG) $(1) $(LIBRARIES))$(if $(filter 0,$(.SHELLSTATUS)),,\
	$(error Libraries are missing; `make deps` installs them))
LIBRARY_CFLAGS = $(eval LIBRARY_CFLAGS := $$(patsubst -I%,-isystem%,$$(call library_flags,--cflags)))$(LIBRARY_CFLAGS)
LIBS = -Wl,--as-needed $(call library_flags,--libs) -liberty -lm
# clang 14 faults sound uses of GLib: a lock that its scope releases, and an atomic read through a const pointer.
CLANG_WARNINGS := -Wno-unused-variable -Wno-incompatible-pointer-types-discards-qualifiers
WARNINGS := -Wall -Wextra -Werror$(if $(findstring clang,$(CC)), $(CLANG_WARNINGS))
ALL_CFLAGS = -std=gnu11 $(WARNINGS) -fno-omit-frame-pointer -D_GNU_SOURCE -DKSTROBE_VERSION='"$(VERSION)"' \
	-I. -Iinclude -I$(O)/gen $(LIBRARY_CFLAGS) $(CPPFLAGS) $(CFLAGS)

sources_in = $(sort $(shell find $(1) -name '*.c'))
objects = $(patsubst %.c,$(O)/obj/%.o,$(1))
generated := $(patsubst proto/%.proto,$(O)/gen/%.pb-c.c,$(sort $(shell find proto -name '*.proto')))
parsers := $(patsubst %.y,$(O)/gen/%.c,$(wildcard lib/*/*.y))
scanners := $(patsubst %.l,$(O)/gen/%.c,$(wildcard lib/*/*.l))
shared := $(call objects,$(filter-out daemon/main.c,$(call sources_in,lib daemon))) \
	$(patsubst %.c,%.o,$(generated) $(parsers) $(scanners))
server := $(call objects,$(call sources_in,tools/server))
cli := $(call objects,$(call sources_in,tools/cli))
collector := $(call objects,$(filter-out tools/collector/main.c,$(call sources_in,tools/collector)))

all: $(O)/bin/kstrobe $(O)/bin/kstrobed $(O)/bin/kstrobe-collector

$(O)/compile.flags: FORCE
	$(call remember,$(CC) $(ALL_CFLAGS))

# The objects are named too, so that a source that is removed leaves the programs.
$(O)/link.flags: FORCE
	$(call remember,$(LDFLAGS) $(LIBS) $(shared) $(server) $(cli) $(collector))

$(generated): $(O)/gen/%.pb-c.c: proto/%.proto
	$(call step,PROTOC)
	$(Q)protoc-c -Iproto --c_out=$(O)/gen $<

$(parsers): $(O)/gen/%.c: %.y
	$(call step,BISON)
	$(Q)bison -Wall -Werror --defines -o $@ $<

# A scanner includes the header that bison writes beside its parser.
$(scanners): $(O)/gen/%.c: %.l $(parsers)
	$(call step,FLEX)
	$(Q)flex -o $@ $<

# A row for each file: its name, and its bytes and a zero.
$(O)/gen/schemas.inc: $(sort $(wildcard schemas/*.schema)) schemas
	$(call step,EMBED)
	$(Q)for file in $(filter %.schema,$^); do \
		echo "{ \"$$(basename $$file .schema)\", (const unsigned char[]){" && \
		od -An -v -tu1 $$file | sed 's/[0-9][0-9]*/&,/g' && echo '0 } },'; \
	done >$@

$(O)/obj/lib/schema/load.o: $(O)/gen/schemas.inc

define compile
$(call step,CC)
$(Q)$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<
endef

$(O)/gen/%.o: $(O)/gen/%.c $(O)/compile.flags | $(generated)
	$(compile)

$(O)/obj/%.o: %.c $(O)/compile.flags | $(generated)
	$(compile)

define archive
$(call step,AR)
$(Q)rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)
endef

$(O)/libkstrobe.a: $(shared) $(O)/link.flags
	$(archive)

$(O)/libcollector.a: $(collector) $(server) $(O)/link.flags
	$(archive)

# $(call link,LIBRARIES)
define link
$(call step,LINK)
$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBS) $(1)
endef

$(O)/bin/kstrobe: $(cli) $(server) $(O)/libkstrobe.a
	$(link)

$(O)/bin/kstrobed: $(call objects,daemon/main.c) $(O)/libkstrobe.a
	$(link)

$(O)/bin/kstrobe-collector: $(call objects,tools/collector/main.c) $(O)/libcollector.a $(O)/libkstrobe.a
	$(link)

# Of our command line, only the number of jobs concerns kbuild.
kbuild_environment = MAKEFLAGS='$(filter -j% --jobserver%,$(MAKEFLAGS)) $(JOBS)'

module:
	+$(Q)$(kbuild_environment) scripts/module.sh kmod $(O)/kmod

deps:
	$(Q)scripts/deps.sh build module
	$(Q)$(MAKE) web-libraries

demo:
	$(Q)scripts/deps.sh demo
	$(Q)$(MAKE) $(JOBS) all
	$(Q)$(MAKE) module KERNEL=6.12
	$(Q)$(PYTHON) scripts/demo.py

bench:
	$(Q)scripts/deps.sh bench
	$(Q)$(MAKE) $(JOBS) guest-6.1 guest-6.12
	$(Q)$(PYTHON) tests/bench/run.py $(B)

clean:
	$(Q)rm -rf $(O)

export KSTROBE_BUILD := $(abspath $(O))
demo bench: export PYTHONPATH := $(CURDIR)/tests:$(CURDIR)/tests/vm:$(CURDIR)/tests/user

include tools/sdk/sdk.mk tools/heap/heap.mk scripts/test.mk scripts/lint.mk scripts/install.mk scripts/deb.mk \
	tools/web/web.mk scripts/fuzz.mk
-include $(shell find $(wildcard $(O)/obj $(O)/gen $(O)/programs) /dev/null -name '*.d')
