# SPDX-License-Identifier: GPL-2.0
# make install [PREFIX=/usr/local] [UNITDIR=] [DESTDIR=] [KVER=RELEASE], make install-sdk, and make uninstall.
PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system

install_bin = $(DESTDIR)$(PREFIX)/bin
install_include = $(DESTDIR)$(PREFIX)/include
install_lib = $(DESTDIR)$(PREFIX)/lib
install_doc = $(DESTDIR)$(PREFIX)/share/doc/kstrobe
install_man = $(DESTDIR)$(PREFIX)/share/man
install_completions = $(DESTDIR)$(PREFIX)/share/bash-completion/completions
install_units = $(DESTDIR)$(UNITDIR)
# DKMS looks here, whatever the prefix.
install_source = $(DESTDIR)/usr/src/kstrobe-$(VERSION)

module_sources = dkms.conf VERSION COPYING kmod include
documents = COPYING tools/sdk/LICENSE.md README.md docs examples schemas
services = kstrobed kstrobe-collector
programs = kstrobe $(services)
installed_man_pages = $(addprefix "$(install_man)"/,man1/kstrobe.1 man1/kstrobe-*.1 man5/kstrobed.yaml.5 \
	$(services:%=man8/%.8))

# $(call install_tree,FROM,PATHS,TO): copies PATHS, which are below FROM, and makes them readable by all.
install_tree = mkdir -p "$(3)" && tar -c -C $(1) --exclude=__pycache__ --mode=u=rwX,go=rX $(2) | \
	tar -x -C "$(3)" --no-same-owner --no-overwrite-dir

.PHONY: man install install-sdk uninstall

# Not a part of `all`, since it runs the programs, which a cross build cannot.
man: $(O)/man/man1/kstrobe.1

$(O)/man/man1/kstrobe.1: packaging/man_pages.py $(programs:%=$(O)/bin/%) README.md $(wildcard docs/*.md)
	$(call step,MAN)
	$(Q)rm -rf $(O)/man && $(PYTHON) $< $(O)/bin $(O)/man

install: all man install-sdk
	install -D -t "$(install_bin)" $(O)/bin/*
	install -D -m 644 -t "$(install_lib)" $(heap_library)
	install -D -m 644 -t "$(install_include)/kstrobe" include/uapi/*.h
	@for name in $(programs); do install -D -m 644 packaging/completion.sh "$(install_completions)/$$name" || exit; done
	@for unit in $(services:%=%.service); do \
		sed 's|@PREFIX@|$(PREFIX)|' packaging/$$unit.in | install -D -m 644 /dev/stdin "$(install_units)/$$unit" || exit; \
	done
	@rm -rf "$(install_source)" "$(install_doc)" $(installed_man_pages)
	@for section in man1 man5 man8; do install -D -m 644 -t "$(install_man)/$$section" $(O)/man/$$section/* || exit; done
	@umask 022 && $(call install_tree,proto,kstrobe/v1,$(install_include))
	@umask 022 && $(call install_tree,.,$(documents),$(install_doc))
	@umask 022 && $(call install_tree,.,$(module_sources),$(install_source))
	$(if $(DESTDIR),,@scripts/dkms.sh install "$(install_bin)/kstrobe" $(KVER))

install-sdk: sdk
	install -D -m 644 -t "$(install_include)/kstrobe" tools/sdk/sdk.h
	install -D -m 644 -t "$(install_lib)" $(O)/lib/libkstrobe-sdk.a $(O)/lib/$(SDK_SONAME)
	ln -sf $(SDK_SONAME) "$(install_lib)/libkstrobe-sdk.so"
	@$(call sdk_pkg_config,$(PREFIX)) | install -D -m 644 /dev/stdin "$(install_lib)/pkgconfig/kstrobe-sdk.pc"
	$(if $(DESTDIR)$(filter-out /usr /usr/local,$(PREFIX)),,@-ldconfig)

uninstall:
	$(if $(DESTDIR),,@scripts/dkms.sh remove)
	rm -f $(foreach name,$(programs),"$(install_bin)/$(name)" "$(install_completions)/$(name)") \
		$(foreach name,$(services),"$(install_units)/$(name).service") $(installed_man_pages) \
		"$(install_lib)"/libkstrobe-sdk.* "$(install_lib)/libkstrobe-heap.so" "$(install_lib)/pkgconfig/kstrobe-sdk.pc"
	rm -rf "$(install_include)/kstrobe" "$(install_doc)" "$(install_source)"
