# SPDX-License-Identifier: GPL-2.0
# make install [PREFIX=/usr/local] [DESTDIR=] [KVER=RELEASE], make install-sdk, and make uninstall.
PREFIX ?= /usr/local

install_bin = $(DESTDIR)$(PREFIX)/bin
install_include = $(DESTDIR)$(PREFIX)/include
install_lib = $(DESTDIR)$(PREFIX)/lib
install_doc = $(DESTDIR)$(PREFIX)/share/doc/kstrobe
# DKMS looks here, whatever the prefix.
install_source = $(DESTDIR)/usr/src/kstrobe-$(VERSION)

module_sources = dkms.conf VERSION COPYING kmod include

# $(call install_tree,FROM,PATHS,TO): copies PATHS, which are below FROM, and makes them readable by all.
install_tree = mkdir -p "$(3)" && tar -c -C $(1) --exclude=__pycache__ --mode=u=rwX,go=rX $(2) | \
	tar -x -C "$(3)" --no-same-owner --no-overwrite-dir

.PHONY: install install-sdk uninstall
install: all install-sdk
	install -D -t "$(install_bin)" $(O)/bin/*
	install -D -m 644 -t "$(install_include)/kstrobe" include/uapi/*.h
	@rm -rf "$(install_source)" "$(install_doc)"
	@umask 022 && $(call install_tree,proto,kstrobe,$(install_include))
	@umask 022 && $(call install_tree,.,COPYING tools/sdk/LICENSE.md $(wildcard README.md docs examples),$(install_doc))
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
	rm -f "$(install_bin)/kstrobe" "$(install_bin)/kstrobed" "$(install_lib)"/libkstrobe-sdk.* \
		"$(install_lib)/pkgconfig/kstrobe-sdk.pc"
	rm -rf "$(install_include)/kstrobe" "$(install_doc)" "$(install_source)"
