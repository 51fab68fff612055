# Installs and lints the programs that drive reckon through real Redis clients.

TOOLS := ../../.tools/clients
PYTHON := $(TOOLS)/python
NODE := $(TOOLS)/node
JAVA := $(TOOLS)/java
PHP_LIBRARIES := ../../.tools/php-libraries/usr

SHELL := bash
export PATH := $(abspath ../../.tools/bin):$(PATH)

need = @command -v $(1) >/dev/null || { echo "the client tests need $(1) ($(2)), which is not on PATH" >&2; exit 1; }

.PHONY: install lint prerequisites php

install: $(PYTHON)/.installed $(NODE)/.copied $(JAVA)/.compiled php

# Java is linted as it is compiled.
lint: install
	$(PYTHON)/bin/ruff check --no-cache python
	$(PYTHON)/bin/ruff format --no-cache --check python
	$(PYTHON)/bin/mypy --strict --untyped-calls-exclude=redis --cache-dir=$(PYTHON)/mypy-cache python
	cd $(NODE) && node_modules/.bin/eslint --max-warnings 0 . && node_modules/.bin/tsc
	php -d include_path=$(PHP_LIBRARIES)/share/php $(PHP_LIBRARIES)/bin/phpcs --standard=php/phpcs.xml php

php:
	../../scripts/tools.sh php php-libraries

prerequisites:
	$(call need,python3,Python 3.10 or later with venv)
	$(call need,node,Node.js 20.19 or later)
	$(call need,npm,part of Node.js)
	$(call need,java,a JDK of version 17 or later)
	$(call need,javac,a JDK of version 17 or later)
	$(call need,mvn,Apache Maven)

$(PYTHON)/.installed: python/requirements.txt | prerequisites
	python3 -m venv $(PYTHON)
	$(PYTHON)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

$(NODE)/.installed: node/package.json node/package-lock.json | prerequisites
	mkdir -p $(NODE)
	cp $^ $(NODE)
	cd $(NODE) && npm ci --ignore-scripts --no-audit --no-fund
	touch $@

# Node finds packages only beside or above a program, so the programs go to the packages.
$(NODE)/.copied: $(wildcard node/*.js) node/tsconfig.json $(NODE)/.installed
	cp node/*.js node/tsconfig.json $(NODE)
	touch $@

$(JAVA)/.installed: java/pom.xml | prerequisites
	rm -rf $(JAVA)
	mvn --quiet --batch-mode --file $< org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies \
		"-DoutputDirectory=$(abspath $(JAVA))/lib"
	touch $@

$(JAVA)/.compiled: $(wildcard java/*.java) $(JAVA)/.installed
	javac -Xlint:all -Werror -cp '$(JAVA)/lib/*' -d $(JAVA)/classes java/*.java
	touch $@
