# SPDX-License-Identifier: GPL-2.0
# `make deb` leaves kstrobe, kstrobe-collector and kstrobe-dkms in build/deb/.
# dpkg-buildpackage writes in the source tree and beside it, so it gets a copy. That keeps its objects between runs.

deb_source = $(O)/deb/source
deb_jobs = $(or $(patsubst -j%,%,$(filter -j%,$(MAKEFLAGS))),auto)
# The copy includes the viewer's two libraries, so the build itself fetches nothing.

.PHONY: deb

# deps.sh stands in for dpkg's check of Build-Depends, since it accepts tools from any origin.
deb:
	$(Q)scripts/deps.sh deb
	$(Q)$(MAKE) web-libraries
	$(Q)mkdir -p $(deb_source) && rm -f $(O)/deb/kstrobe*
	$(Q)find $(deb_source) -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
	$(Q)tar -c --exclude=tools/web/node_modules --exclude=__pycache__ Makefile $(sort $(module_sources) $(documents:tools/%=tools)) \
		daemon debian lib packaging proto scripts | tar -x -C $(deb_source) --no-same-owner
	$(Q)cd $(deb_source) && env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL \
		dpkg-buildpackage --build=binary --no-sign --no-pre-clean --no-check-builddeps --jobs=$(deb_jobs)
	@ls $(O)/deb/*.deb
