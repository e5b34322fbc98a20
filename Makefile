PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: reproduce test lint reports

reproduce: $(VENV)/.installed  ## both papers' simulation studies
	$(BIN)/ratebench run density
	$(BIN)/ratebench run additive
	@echo "The reports are results/density/report/index.html and results/additive/report/index.html"

test: $(VENV)/.installed-test
	$(BIN)/pytest -q -n auto --dist worksteal

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

reports: $(VENV)/.installed  ## the published copies under reports/
	set -e; for study in $$($(BIN)/ratebench list | cut -d ' ' -f 1); do \
		$(BIN)/ratebench run $$study; \
		rm -rf reports/$$study; mkdir -p reports/$$study/figures; \
		cp results/$$study/report/report.md reports/$$study/; \
		cp results/$$study/report/figures/*.png reports/$$study/figures/; \
	done

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q harness estimators scenarios
	@touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
