# SPDX-License-Identifier: GPL-2.0
# The flame graph page. Building it takes esbuild alone; npm's packages serve lint and tests.

.PHONY: lint-web web-modules

web_bundles := $(O)/gen/web/report.js $(O)/gen/web/report.css
web_includes := $(web_bundles:=.inc)

$(web_bundles): $(O)/gen/web/%: $(wildcard tools/web/src/*) tools/web/tsconfig.json
	$(call step,ESBUILD)
	$(Q)esbuild tools/web/src/$(*:.js=.ts) --bundle --minify --log-level=warning --outfile=$@

# The bytes and a zero, as the body of a C array.
$(web_includes): %.inc: %
	$(call step,EMBED)
	$(Q){ od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' && echo 0; } >$@

$(O)/obj/lib/format/html.o: $(web_includes)

web-modules: tools/web/node_modules/.package-lock.json

tools/web/node_modules/.package-lock.json: tools/web/package-lock.json
	$(Q)cd tools/web && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

lint-web: web-modules
	$(Q)cd tools/web && node_modules/.bin/tsc && node_modules/.bin/eslint --max-warnings 0 .
