# SPDX-License-Identifier: GPL-2.0
# `make lint` runs every check, also after one has failed. Each is a target of its own. `make format` mends the layout.

lint_checks := lint-spdx lint-format lint-shell lint-python lint-warnings lint-tidy lint-module lint-web
.PHONY: lint format $(lint_checks)

fuzz_sources := $(wildcard tests/fuzz/*.c tests/fuzz/shared/*.c)

lint:
	$(Q)scripts/deps.sh lint
	$(Q)$(MAKE) $(JOBS) --keep-going --output-sync $(lint_checks)
	@echo 'lint: no findings'

# $(call project_files,PATTERNS): those that git tracks, and new ones that it does not ignore.
project_files = $(or $(wildcard $(shell git ls-files --cached --others --exclude-standard -- $(1))),\
	$(error git lists no files like $(1); lint needs a git checkout))

# JSON, stored data and three of Debian's formats have no comments, and the manual is covered by COPYING.
lint-spdx:
	$(Q)! grep -L -E 'SPDX-License-Identifier: (GPL-2\.0|MIT)' \
		$(call project_files,':!*.json' ':!*.md' ':!*.png' ':!tests/user/stored' ':!COPYING' ':!VERSION' \
		':!debian/changelog' ':!debian/copyright' ':!debian/source/format') | sed 's/$$/: no SPDX line/' | grep .

lint-format:
	$(Q)clang-format --dry-run -Werror $(call project_files,'*.[ch]')

format: format-web
	$(Q)clang-format -i $(call project_files,'*.[ch]')

lint-shell:
	$(Q)shellcheck --external-sources $(call project_files,'*.sh' .ci/run 'debian/*.prerm' 'debian/*.postrm')

mypy = $(PYTHON) -m mypy --cache-dir=$(O)/lint/mypy --no-error-summary

# Below tests/, the bench and the guest harness have types. The tests and pytest's plugins need none.
lint-python:
	$(Q)$(PYTHON) -m flake8 $(call project_files,'*.py')
	$(Q)$(mypy) $(call project_files,'*.py' ':!tests') $(wildcard tests/bench/*.py)
	$(Q)$(mypy) tests/vm/run.py

# The compiler's warnings are errors in every build, so this builds everything, for both architectures.
lint-warnings: all guest-programs $(call objects,$(wildcard tests/user/*.c) $(fuzz_sources)) arm64

# A file is checked again when its object is rebuilt, which follows its headers and the flags.
tidy_stamps := $(patsubst %.c,$(O)/lint/%.tidy,$(call sources_in,lib daemon tools/cli tools/collector tools/server) $(fuzz_sources) $(wildcard tests/user/*.c tests/bench/*.c))
sdk_tidy_stamps := $(patsubst %.c,$(O)/lint/%.tidy,$(sdk_sources) $(heap_sources) $(wildcard examples/*.c))
guest_tidy_stamps := $(guest_programs:$(O)/%=$(O)/lint/%.tidy)

# $(call tidy,FLAGS)
define tidy
$(call step,TIDY)
$(Q)clang-tidy --quiet $< -- $(1) -fno-caret-diagnostics && touch $@
endef

lint-tidy: $(tidy_stamps) $(guest_tidy_stamps) $(sdk_tidy_stamps)

$(sdk_tidy_stamps): $(O)/lint/%.tidy: %.c $(sdk_files) .clang-tidy
	$(call tidy,$(SDK_CFLAGS) -I$(O)/include)

$(tidy_stamps): $(O)/lint/%.tidy: %.c $(O)/obj/%.o .clang-tidy
	$(call tidy,$(ALL_CFLAGS))

$(guest_tidy_stamps): $(O)/lint/programs/%.tidy: tests/vm/programs/%.c $(O)/programs/% .clang-tidy
	$(call tidy,$(GUEST_CFLAGS))

lint-module:
	+$(Q)$(kbuild_environment) scripts/lint-module.sh $(O)/lint/kmod
