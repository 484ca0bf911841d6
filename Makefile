# Every target sets up what it needs: the virtual environment, and on Debian the missing system packages.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

DEMO_PACKAGES := gcc libc6-dev libopenblas-dev
BENCH_PACKAGES := $(DEMO_PACKAGES) g++ libsuitesparse-dev libgsl-dev libeigen3-dev clang-19 libomp-19-dev
BENCH_PACKAGES += mpich libmpich-dev pkg-config libgraphblas-dev libboost-graph-dev
TEST_PACKAGES := $(BENCH_PACKAGES) git patch ccache clang-format-19 clang-tools-19 cmake ninja-build pre-commit shellcheck
TEST_PACKAGES += libopenmpi-dev libsundials-dev libfftw3-dev liblapacke-dev chromium
# With MPI and the solvers that it links, it is too large for every run of the tests.
PETSC_PACKAGES := libpetsc-real-dev pkg-config

# Each of the tests' many processes would compile annopt anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo bench bench-gradients bench-kernels bench-sparse bench-tuning model test test-all fuzz lint

demo: $(INSTALLED)
	@scripts/install-packages $(DEMO_PACKAGES)
	$(BIN)/python -m optimizer.harness.demo cases/dense/bicg

bench: $(INSTALLED)
	@scripts/install-packages $(BENCH_PACKAGES) $(PETSC_PACKAGES)
	@mkdir -p build
	$(BIN)/annopt bench --report build/bench.json --chart build/bench.svg

bench-gradients: $(INSTALLED)
	@scripts/install-packages $(DEMO_PACKAGES) libgsl-dev
	$(BIN)/python cases/gradients/compare.py

bench-kernels: $(INSTALLED)
	@scripts/install-packages $(DEMO_PACKAGES)
	$(BIN)/python cases/kernels/compare.py

bench-sparse: $(INSTALLED) $(VENV)/mkl
	@scripts/install-packages $(BENCH_PACKAGES)
	$(BIN)/python cases/products/compare.py $$(test -d $(VENV)/mkl && echo --mkl $(VENV)/mkl) $(MATRICES)

# The model sees no case that has an expert, and no generated program from 100000 on.
TRAINING_CASES := dense/batched-blas dense/momentum dense/power-steps ml/nearest-neighbour ml/padded-conv
TRAINING_CASES += ml/softmax-loss stencil/jacobi-planes stencil/red-black

bench-tuning: $(INSTALLED)
	@scripts/install-packages $(DEMO_PACKAGES)
	$(BIN)/python cases/tuning/compare.py 100001 100002 100003 100004 100005 100006

model: $(INSTALLED)
	@scripts/install-packages $(BENCH_PACKAGES)
	@mkdir -p build
	$(BIN)/python -m optimizer.tuning.training patterns/tuning/model.npz --samples build/samples.npz $(TRAINING_CASES:%=cases/%)

test: $(INSTALLED) $(BIN)/actionlint
	@scripts/install-packages $(TEST_PACKAGES)
	$(BIN)/pytest -n auto -m "not exhaustive"

test-all: $(INSTALLED) $(BIN)/actionlint
	@scripts/install-packages $(TEST_PACKAGES) $(PETSC_PACKAGES)
	$(BIN)/pytest -n auto

fuzz: $(INSTALLED)
	@scripts/install-packages $(TEST_PACKAGES)
	ANNOPT_FUZZ_EXAMPLES=5000 $(BIN)/pytest tests/test_readers.py
	ANNOPT_FUZZ_EXAMPLES=2000 $(BIN)/pytest tests/test_differential.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Debian has no actionlint.
$(BIN)/actionlint: | $(BIN)/pip
	@if command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --prefix "$(abspath $(VENV))/conda" --channel conda-forge actionlint && \
		ln -sf ../conda/bin/actionlint $@; \
	else echo "Without micromamba, actionlint is not installed; its test runs only if it is on PATH."; fi

$(VENV)/mkl: | $(BIN)/pip
	@if command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --prefix "$(abspath $@)" --channel conda-forge mkl mkl-include; \
	else echo "Without micromamba, MKL is not installed, and is left out of the comparison."; fi

$(BIN)/pip:
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || scripts/install-packages python3-venv
	$(PYTHON) -m venv $(VENV)

$(INSTALLED): setup.cfg pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@
