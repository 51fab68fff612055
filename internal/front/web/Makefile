# Lints the browser code, and checks that assets/uplot is the version in package.json, unchanged.
# Nothing here is needed to build reckon.

TOOLS := ../../../.tools/web

.PHONY: lint

# Node finds packages only beside or above a program, so the programs go to the packages.
lint: $(TOOLS)/.installed
	rm -rf $(TOOLS)/assets
	cp -R assets widget.js eslint.config.js tsconfig.json $(TOOLS)
	cd $(TOOLS) && node_modules/.bin/eslint --max-warnings 0 . && node_modules/.bin/tsc
	for file in LICENSE dist/uPlot.iife.min.js dist/uPlot.min.css; do \
		cmp $(TOOLS)/node_modules/uplot/$$file assets/uplot/$${file#dist/} || exit; \
	done

$(TOOLS)/.installed: package.json package-lock.json
	@command -v npm >/dev/null || { echo "linting the browser code needs npm (Node.js 20.19 or later), which is not on PATH" >&2; exit 1; }
	mkdir -p $(TOOLS)
	cp $^ $(TOOLS)
	cd $(TOOLS) && npm ci --ignore-scripts --no-audit --no-fund
	touch $@
