# SPDX-License-Identifier: GPL-2.0
VERSION := $(file <VERSION)
O ?= build
PACKAGES := glib-2.0 gio-unix-2.0 libprotobuf-c libzstd zlib libxxhash jansson libelf libkmod
CFLAGS ?= -O2 -g
ALL_CFLAGS = -std=gnu11 -Wall -Wextra -Werror -fno-omit-frame-pointer -D_GNU_SOURCE -DKSTROBE_VERSION='"$(VERSION)"' \
	-I. -Iinclude -I$(O)/gen $(patsubst -I%,-isystem%,$(shell pkg-config --cflags $(PACKAGES))) $(CFLAGS)
LIBS = -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES)) -lm

protos := $(shell find proto -name '*.proto')
generated := $(protos:proto/%.proto=$(O)/gen/%.pb-c.c)
objects = $(patsubst %.c,$(O)/obj/%.o,$(1))
shared := $(call objects,$(filter-out daemon/main.c,$(shell find lib daemon -name '*.c'))) $(generated:.c=.o)

all: $(O)/bin/kstrobe $(if $(wildcard daemon/main.c),$(O)/bin/kstrobed)

$(O)/gen/%.pb-c.c: proto/%.proto
	@mkdir -p $(O)/gen
	protoc-c -Iproto --c_out=$(O)/gen $<
$(O)/gen/%.o: $(O)/gen/%.c | $(generated)
	$(CC) $(ALL_CFLAGS) -c -o $@ $<
$(O)/obj/%.o: %.c | $(generated)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<
$(O)/libkstrobe.a: $(shared)
	rm -f $@ && $(AR) qcs $@ $^
$(O)/bin/kstrobe: $(call objects,$(wildcard tools/cli/*.c)) $(O)/libkstrobe.a
$(O)/bin/kstrobed: $(call objects,daemon/main.c) $(O)/libkstrobe.a
$(O)/bin/%:
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

.SECONDARY:
-include $(shell find $(O)/obj -name '*.d' 2>/dev/null)
