# SPDX-License-Identifier: GPL-2.0
# The library that applications link. `make sdk` needs only a C compiler.

SDK_SONAME := libkstrobe-sdk.so.1
sdk_sources := $(wildcard tools/sdk/*.c)
sdk_objects := $(call objects,$(sdk_sources))
sdk_files := $(addprefix $(O)/lib/,libkstrobe-sdk.a libkstrobe-sdk.so pkgconfig/kstrobe-sdk.pc) $(O)/include/kstrobe/sdk.h

# A TLS descriptor costs a few instructions where __tls_get_addr() costs a dozen. It is arm64's default.
sdk_dialect = $(shell $(CC) -mtls-dialect=gnu2 -E -xc /dev/null >/dev/null 2>&1 && echo -mtls-dialect=gnu2)
SDK_CFLAGS = -std=gnu11 $(WARNINGS) -D_GNU_SOURCE -I. -Iinclude -fPIC -fno-semantic-interposition $(CPPFLAGS) $(CFLAGS)

.PHONY: sdk
sdk: $(sdk_files)
all: sdk

$(O)/sdk.flags: FORCE
	$(call remember,$(CC) $(SDK_CFLAGS) $(LDFLAGS))

$(sdk_objects): $(O)/obj/%.o: %.c $(O)/sdk.flags
	$(call step,CC)
	$(Q)$(CC) $(SDK_CFLAGS) $(sdk_dialect) -MMD -MP -c -o $@ $<

$(O)/lib/libkstrobe-sdk.a: $(sdk_objects)
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(O)/lib/$(SDK_SONAME): $(sdk_objects)
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread -Wl,-soname,$(SDK_SONAME),-z,nodelete,-z,now -o $@ $^

$(O)/lib/libkstrobe-sdk.so: $(O)/lib/$(SDK_SONAME)
	$(Q)ln -sf $(SDK_SONAME) $@

$(O)/include/kstrobe/sdk.h: tools/sdk/sdk.h
	$(Q)install -D -m 644 $< $@

# $(call sdk_pkg_config,PREFIX) prints the file.
sdk_pkg_config = sed -e 's|@PREFIX@|$(1)|' -e 's|@VERSION@|$(VERSION)|' tools/sdk/kstrobe-sdk.pc.in

$(O)/lib/pkgconfig/kstrobe-sdk.pc: tools/sdk/kstrobe-sdk.pc.in VERSION
	$(call step,PC)
	$(Q)$(call sdk_pkg_config,$${pcfiledir}/../..) >$@
