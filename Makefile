# Every target builds what it needs in .venv. Only Python 3.11+ and make are required.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PINS := --quiet --disable-pip-version-check --constraint requirements.txt
INSTALL := $(BIN)/python -m pip install $(PINS)

# The released commit. Its programs must keep working, and its data must still open.
RELEASE := 020e5fa12ce7654aa4ca4e4beefb5fa085bbae65
RELEASE_DIR := build/release/$(RELEASE)

# The tests start hundreds of processes, and each would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo bench bench-page bench-verify fuzz test agreement lint stubs lock wheel-check examples chaos deploy-check
.PHONY: bench-collusion bench-paging bench-report bench-retire test-slow upgrade-check

demo: $(VENV)/.runtime
	$(BIN)/sette demo

# Many tests wait for processes that they start, so more run at once than there are cores.
TEST_FLAGS ?= --numprocesses 3 --dist worksteal
test: $(VENV)/.dev
	$(BIN)/pytest -m "not slow" $(TEST_FLAGS)

# With npm, the page's texts and accessibility are checked too. A browser's test can take a minute.
test-slow: $(VENV)/.dev $(if $(shell command -v npm),lint/node_modules/.package-lock.json)
	$(BIN)/pytest -m slow --timeout 300 $(TEST_FLAGS)

# Simulated play against the exact odds, with this many bets for each game.
AGREEMENT_BETS ?= 40000
agreement: $(VENV)/.dev
	AGREEMENT_BETS=$(AGREEMENT_BETS) $(BIN)/pytest tests/cli/lab/test_simulate.py -k agrees -s --timeout 0

# Play on a local Redis Cluster under this many faults, then check every command and every cent.
CHAOS_SEED ?= 1
CHAOS_FAULTS ?= 220
chaos: $(VENV)/.dev
	$(BIN)/python -m tests.chaos --seed $(CHAOS_SEED) --faults $(CHAOS_FAULTS)

JS_TOOLS := lint/node_modules/.bin
# Checks the JavaScript client strictly, and writes its declarations from its JSDoc.
JS_TYPES := $(JS_TOOLS)/tsc --project lint/tsconfig.client.json
lint: $(VENV)/.dev lint/node_modules/.package-lock.json $(RELEASE_DIR)/.unpacked
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint proto
	$(BIN)/buf breaking proto --against $(RELEASE_DIR)/source/proto
	PATH="$(abspath $(BIN)):$$PATH" python proto/generate.py --check
	$(JS_TOOLS)/biome lint --config-path lint/biome-rules.json --error-on-warnings \
		$$(find . -name node_modules -prune -o -name '.?*' -prune -o -name build -prune \
			-o -path './$(VENV)' -prune -o \( -name '*.js' -o -name '*.mjs' \) -print)
	$(JS_TOOLS)/tsc --project lint
	$(JS_TOOLS)/tsc --project lint/tsconfig.platform.json
	rm -rf build/js && $(JS_TYPES) --outDir build/js/types
	@diff -r build/js/types client/js/types || { echo 'Stale; run `make stubs`' >&2; exit 1; }
	cp tests/service/web/consumer.mts build/js && cd build/js && \
		npm install --prefix . --offline --no-audit --silent "./$$(npm pack --silent ../../client/js)"
	$(JS_TOOLS)/tsc --strict --noEmit --module nodenext build/js/consumer.mts

# `make bench ONLY=play_vs_peer` runs one measure. docs/operators/performance.md lists them.
PEER := bench/peer/node_modules/.package-lock.json
bench: $(VENV)/.dev $(if $(ONLY),$(if $(findstring peer,$(ONLY)),$(PEER)),$(PEER))
	@$(BIN)/python -m bench.suite --only "$(ONLY)" --out build/bench$(if $(ONLY),-part).json $(BENCH_FLAGS)

bench-page: $(VENV)/.dev
	$(BIN)/python -m bench.page build/bench.json docs/operators/performance.md README.md

%/node_modules/.package-lock.json: %/package-lock.json
	@command -v node >/dev/null && command -v npm >/dev/null || { \
		echo "make $(MAKECMDGOALS) needs Node.js 18 or newer, with npm, on PATH" >&2; exit 1; }
	cd $* && npm ci --loglevel=error

bench-paging: $(VENV)/.dev
	$(BIN)/python -m bench.paging $(BENCH_FLAGS)

bench-report: $(VENV)/.runtime
	$(BIN)/python -m bench.reporting $(BENCH_FLAGS)

bench-retire: $(VENV)/.runtime
	$(BIN)/python -m bench.retirement $(BENCH_FLAGS)

bench-collusion: $(VENV)/.runtime
	$(BIN)/python -m bench.collusion $(BENCH_FLAGS)

bench-verify: $(VENV)/.runtime
	$(BIN)/python -m bench.verify_scaling $(BENCH_FLAGS)

# An input that fails is saved in build/. Linux only.
FUZZ_SECONDS ?= 60
fuzz: $(VENV)/.runtime
	$(INSTALL) --no-build-isolation --editable '.[fuzz]'
	mkdir -p build
	$(BIN)/python -m fuzz.trail_reader -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=build/

stubs: $(VENV)/.dev lint/node_modules/.package-lock.json
	PATH="$(abspath $(BIN)):$$PATH" python proto/generate.py
	rm -rf client/js/types && $(JS_TYPES)

# Keeps the pins that still fit pyproject.toml. `make lock LOCK_FLAGS=--upgrade` moves them all.
lock: | $(BIN)/pip
	test -x $(BIN)/uv || $(INSTALL) uv
	$(BIN)/uv pip compile pyproject.toml --quiet --extra dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" --output-file requirements.txt $(LOCK_FLAGS)

# Fetches whichever of Node, grpcurl and jq is missing from conda-forge.
examples: $(VENV)/.runtime
	$(BIN)/python examples/check.py

# The wheel alone, with no extra and away from this tree, must play and prove a game, and
# serve the page with the JavaScript client.
wheel-check: $(VENV)/.dev
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(BIN)/python -m build --wheel --no-isolation --outdir "$$scratch" .; \
	$(BIN)/python -m venv "$$scratch/venv"; \
	"$$scratch/venv/bin/python" -m pip install $(PINS) "$$scratch"/*.whl; \
	cd "$$scratch"; venv/bin/sette demo --tables 1 --rounds 3 --json; \
	venv/bin/python -P "$(CURDIR)/tests/service/web/served_files.py"

# The files in deploy/, short of a container engine. Needs haproxy and promtool on PATH.
deploy-check: $(VENV)/.dev
	$(BIN)/pytest tests/deploy/check_*.py

# The release plays; this code takes over its data, serves its client and runs beside its worker.
UPGRADE_FLAGS ?= --numprocesses 2 --dist worksteal
upgrade-check: $(VENV)/.dev $(RELEASE_DIR)/.installed
	RELEASE_VENV="$(abspath $(RELEASE_DIR))/venv" \
		$(BIN)/pytest tests/upgrade/check_*.py --timeout 600 $(UPGRADE_FLAGS)

$(RELEASE_DIR)/.unpacked:
	@git cat-file -e $(RELEASE):pyproject.toml 2>/dev/null || { \
		echo "This check compares with the released commit $(RELEASE), and git cannot find it here."; \
		echo "In a shallow clone, run: git fetch --unshallow"; \
		echo "In a copy with no .git, clone the repository with its history."; exit 1; } >&2
	rm -rf $(@D) && mkdir -p $(@D)/source
	git archive --output $(@D)/source.tar $(RELEASE)
	tar -xf $(@D)/source.tar -C $(@D)/source && rm $(@D)/source.tar
	@touch $@

$(RELEASE_DIR)/.installed: $(RELEASE_DIR)/.unpacked | $(BIN)/pip
	@echo "Installing the release into $(@D)/venv"
	@$(BIN)/python -m venv --clear $(@D)/venv
	@cd $(@D)/source && ../venv/bin/python -m pip install $(PINS) hatchling
	@cd $(@D)/source && ../venv/bin/python -m pip install $(PINS) --no-build-isolation '.[stats]'
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "sette needs Python 3.11 or newer, and $(PYTHON) gives: $$($(PYTHON) --version 2>&1)"; \
		echo "Name another, as in: make $(MAKECMDGOALS) PYTHON=python3.12"; exit 1; } >&2
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml requirements.txt | $(BIN)/pip
	@echo "Installing sette into $(VENV)"
	@$(INSTALL) hatchling editables
	@$(INSTALL) --no-build-isolation --editable .
	@touch $@

$(VENV)/.dev: $(VENV)/.runtime
	@echo "Installing the development tools into $(VENV)"
	@$(INSTALL) --no-build-isolation --editable '.[dev]'
	@touch $@
