# SPDX-License-Identifier: GPL-2.0
# `make fuzz` runs each target for FUZZ_SECONDS, or only the one that FUZZ names.

.PHONY: fuzz fuzzers fuzz-programs

FUZZ_SECONDS := 600

fuzz:
	$(Q)scripts/deps.sh fuzz
	$(Q)KSTROBE_FUZZ_SECONDS=$(FUZZ_SECONDS) $(PYTHON) -m pytest -v -s \
		'tests/fuzz/test_fuzzers.py::test_fuzzer_finds_nothing$(FUZZ:%=[%])'

# The depth of the stack varies with its address, and would make each run take another course.
FUZZ_CFLAGS := -O1 -gline-tables-only $(SANITIZERS) -fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth
fuzz_programs := $(patsubst tests/fuzz/%.c,$(O)/targets/%,$(wildcard tests/fuzz/*.c))

# Warnings are left to gcc, in `make lint`.
fuzzers:
	$(Q)$(MAKE) O=$(O)/fuzz CC=clang WARNINGS=-w CFLAGS='$(FUZZ_CFLAGS)' fuzz-programs

fuzz-programs: $(fuzz_programs)

$(O)/libfuzz.a: $(call objects,$(wildcard tests/fuzz/shared/*.c))
	$(archive)

# The harness comes before the library, so that its clock is the one that is linked.
$(fuzz_programs): $(O)/targets/%: $(O)/obj/tests/fuzz/%.o $(O)/libfuzz.a \
		$(O)/libcollector.a $(O)/libkstrobe.a
	$(call link,-fsanitize=fuzzer -no-pie -Xlinker --wrap=clock_gettime $(FUZZ_LDFLAGS))

$(O)/targets/module_ring: FUZZ_LDFLAGS := -Wl,--wrap=site_finder_functions
$(O)/targets/perf_ring: FUZZ_LDFLAGS := -Wl,--wrap=syscall
