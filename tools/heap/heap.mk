# SPDX-License-Identifier: GPL-2.0
# The library that the heap profiler preloads. It is optimized whatever CFLAGS say, since every malloc() runs it.

heap_sources := $(wildcard tools/heap/*.c)
heap_objects := $(call objects,$(heap_sources))
heap_library := $(O)/lib/libkstrobe-heap.so

all: $(heap_library)

$(heap_objects): $(O)/obj/%.o: %.c $(O)/sdk.flags
	$(call step,CC)
	$(Q)$(CC) $(filter-out -fsanitize%,$(SDK_CFLAGS)) -O2 -fvisibility=hidden -fno-builtin -MMD -MP -c -o $@ $<

$(heap_library): $(heap_objects)
	$(call step,LINK)
	$(Q)$(CC) $(LDFLAGS) -shared -pthread -Wl,-soname,$(@F),-z,nodelete,-z,now -o $@ $^
