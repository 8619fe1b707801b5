# Needs only Python 3.14, git and make. Everything is installed inside this folder.
PYTHON ?= python3
UV := .uv/bin/uv
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export DO_NOT_TRACK := 1

.PHONY: run test lint docs pipeline papers bench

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

docs: .venv/.synced
	.venv/bin/python -m docs.generate

pipeline: .venv/.synced
	.venv/bin/python -m tapereader.pipeline.dvc_yaml

papers: .venv/.synced
	.venv/bin/python -m docs.papers $(STUDY)

bench: .venv/.synced benchmarks/.venv/.synced
	.venv/bin/python -m benchmarks $(ONLY)

.venv/.synced: pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked
	@touch $@

# With pip, so that whoever has pointed it at PyTorch's CPU build is spared the CUDA libraries.
benchmarks/.venv/.synced: benchmarks/peers/requirements.txt | .venv/.synced
	.venv/bin/python -m venv --clear benchmarks/.venv
	benchmarks/.venv/bin/python -m pip install --quiet -r $<
	@touch $@

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/python -m pip install --quiet "uv>=0.14,<0.15"
