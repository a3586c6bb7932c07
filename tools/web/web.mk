# SPDX-License-Identifier: GPL-2.0
# The viewer and the flame graph page. src/ has a package of its own for the two libraries that are bundled, so that a
# build fetches nothing else. The packages of this folder serve lint and tests.

.PHONY: format-web lint-web web-libraries web-modules

web_sources := $(shell find tools/web/src -name node_modules -prune -o -type f -print) tools/web/tsconfig.json
web_libraries := tools/web/src/node_modules/.package-lock.json
web_bundles := $(addprefix $(O)/gen/web/,report.js report.css viewer.js viewer.css)
web_copies := $(addprefix $(O)/gen/web/,viewer.html viewer.svg)
prettier := cd tools/web && node_modules/.bin/prettier --print-width 120 --log-level warn '**/*.{ts,tsx,js,css}'

# A bundle ends with the licence of each library that went into it, so these reach whoever gets the program or the page.
$(web_bundles): $(O)/gen/web/%: $(web_sources) $(web_libraries)
	$(call step,ESBUILD)
	$(Q)esbuild $(wildcard tools/web/src/$(*:.js=.ts*)) --bundle --minify --jsx=automatic --jsx-import-source=preact \
		--log-level=warning --metafile=$@.json --outfile=$@
	$(Q)for library in $$(grep -o 'node_modules/[^/"]*' $@.json | sort -u); do \
		echo "/* This includes $${library#*/}." && cat tools/web/src/$$library/LICENSE && printf '\n*/\n' || exit; \
	done >>$@

$(web_copies): $(O)/gen/web/%: tools/web/src/%
	$(call step,COPY)
	$(Q)cp $< $@

# The bytes and a zero, as the body of a C array.
$(web_bundles:=.inc) $(web_copies:=.inc): %.inc: %
	$(call step,EMBED)
	$(Q){ od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' && echo 0; } >$@

$(O)/obj/lib/format/html.o: $(addprefix $(O)/gen/web/report.,js.inc css.inc)
$(O)/obj/tools/server/viewer.o: $(addprefix $(O)/gen/web/viewer.,js.inc css.inc html.inc svg.inc)

web-libraries: $(web_libraries)
web-modules: tools/web/node_modules/.package-lock.json $(web_libraries)

%/node_modules/.package-lock.json: %/package-lock.json
	$(Q)cd $* && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

lint-web: web-modules
	$(Q)cd tools/web && node_modules/.bin/tsc && node_modules/.bin/eslint --max-warnings 0 .
	$(Q)$(prettier) --check

format-web: web-modules
	$(Q)$(prettier) --write
