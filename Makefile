BIN := .venv/bin
UV := scripts/uv.sh
INSTALL := $(UV) pip install --quiet --python $(BIN)/python --constraints requirements.lock --editable
EXTRAS := torch,llm,review,s3,spelling,parquet,gpu,dev

.PHONY: demo test lint format docs protos lock

demo: .venv/base.stamp
	$(BIN)/smallclass demo

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: .venv/dev.stamp
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: .venv/dev.stamp
	$(BIN)/python -m docs.commands > docs/commands.md

protos: .venv/dev.stamp
	$(BIN)/python -m grpc_tools.protoc -Isrc --python_out=src --grpc_python_out=src src/smallclass/v1/*.proto

lock:
	$(UV) pip compile --quiet --upgrade --universal --all-extras --no-header --no-annotate \
		--python-version $$(cat .python-version) --output-file requirements.lock pyproject.toml

# Also replaces an environment that was created with another Python version.
.venv/python.stamp: .python-version
	@$(UV) venv --quiet --clear --python $$(cat .python-version) .venv || { \
		echo "Python $$(cat .python-version) was not found and could not be downloaded." \
			"Install it from python.org, or with: pyenv install $$(cat .python-version)" >&2; \
		exit 1; }
	touch $@

.venv/base.stamp: pyproject.toml requirements.lock .venv/python.stamp
	$(INSTALL) .
	touch $@

.venv/dev.stamp: pyproject.toml requirements.lock .venv/python.stamp
	$(INSTALL) '.[$(EXTRAS)]'
	touch $@ .venv/base.stamp
