# Needs only Python 3.11+, git and make. Everything is installed inside this folder.
PYTHON ?= python3
UV := .uv/bin/uv
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export DO_NOT_TRACK := 1

.PHONY: run test lint bench

run: .venv/.synced
	@test -e .git || .venv/bin/dvc config --local core.no_scm true
	.venv/bin/dvc repro

test: .venv/.synced
	.venv/bin/pytest -n 2 --dist loadfile

lint: .venv/.synced
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: .venv/.synced benchmarks/.venv/.synced
	.venv/bin/python -m benchmarks $(ONLY)

.venv/.synced: pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked --python $(PYTHON)
	@touch $@

benchmarks/.venv/.synced: benchmarks/peers/requirements.txt | $(UV)
	$(UV) venv --clear --python $(PYTHON) benchmarks/.venv
	$(UV) pip install --python benchmarks/.venv --compile-bytecode -r $<
	@touch $@

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/python -m pip install --quiet "uv>=0.14,<0.15"
