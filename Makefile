# `make test ENV=` uses the Python that is already active, such as environment.yml's.
PYTHON ?= python3
ENV ?= .venv
BIN := $(if $(ENV),$(abspath $(ENV))/bin/)
INSTALLED := $(if $(ENV),$(ENV)/.installed)
CHAPTERS ?= $(wildcard book/*.ipynb)

# Jupyter finds its kernel on PATH. One thread keeps sums in the order that made the stored outputs.
export PATH := $(if $(ENV),$(abspath $(ENV))/bin:)$(PATH)
export OMP_NUM_THREADS := 1
export OPENBLAS_NUM_THREADS := 1
# So does one instruction set: where an LP has several optima, rounding picks among them.
# Only what makes or compares stored outputs is pinned. The unit tests run as users do.
ifneq ($(shell grep -sw avx2 /proc/cpuinfo),)
PINNED := OPENBLAS_CORETYPE=Haswell NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR"
endif

# Compiling every installed module doubles pip's time. Python compiles and keeps those that it uses.
PIP_INSTALL := -m pip install --quiet --no-compile --constraint constraints.txt
unexport PYTHONDONTWRITEBYTECODE

PYTEST := $(BIN)python -m pytest --numprocesses auto --maxprocesses 4
READER_ENV := _build/reader-env
TEX := _build/pdf/_build/latex
LATEX := latexmk texlive-xetex texlive-latex-extra texlive-fonts-recommended \
	fonts-freefont-otf fonts-texgyre-math fonts-dejavu-core

.PHONY: book pdf rebuild test test-package test-book test-readers test-pages
.PHONY: install-latex reader-env lint notebooks lab outputs results clean

# Render the outputs that the chapters carry.
book: $(INSTALLED)
	$(BIN)jupyter-book build . --all --warningiserror --keep-going

install-latex:
	sudo apt-get update
	sudo apt-get install --yes --no-install-recommends $(LATEX)

# The whole book, set by LaTeX. It fails on a lost character or reference, or a line far too long.
pdf: $(INSTALLED)
	@command -v latexmk && command -v xelatex || { \
	  echo "make pdf needs LaTeX. On Debian or Ubuntu: sudo apt-get install $(LATEX)"; exit 1; }
	$(BIN)jupyter-book build . --builder latex --all --warningiserror --path-output _build/pdf
	cd $(TEX) && latexmk -quiet -xelatex -interaction=nonstopmode -halt-on-error robustsvm.tex
	! grep -E '^Missing character|Warning: .* undefined|^Overfull .hbox \([0-9]{2}' $(TEX)/robustsvm.log
	mkdir -p _build/html
	cp $(TEX)/robustsvm.pdf _build/html

# Execute every chapter, and then render it.
rebuild: outputs
	$(MAKE) book

test: test-package test-book

test-package: $(INSTALLED)
	$(PYTEST) --dist worksteal tests --ignore tests/book

# A chapter's cells share one kernel, so each file stays on one worker.
test-book: $(INSTALLED)
	$(PINNED) $(PYTEST) --dist loadfile book tests/book

# The reader's notebooks run on what the book's one pip command installs, and on nothing else.
reader-env:
	$(PYTHON) -m venv $(READER_ENV)
	$(READER_ENV)/bin/python $(PIP_INSTALL) ".[notebooks]"

test-readers: $(INSTALLED) reader-env
	READER_PYTHON=$(abspath $(READER_ENV))/bin/python $(PINNED) $(PYTEST) --dist worksteal tests/book/readers

# Needs the pages from `make book`, and Chromium or Chrome.
test-pages: $(INSTALLED)
	$(PYTEST) --dist worksteal tests/book/browser

notebooks: $(INSTALLED)
	bash postBuild

lab: notebooks
	$(BIN)python $(PIP_INSTALL) jupyterlab
	$(BIN)jupyter lab $(LAB_OPTIONS) notebooks/intro.ipynb

lint: $(INSTALLED)
	$(BIN)ruff check .
	$(BIN)ruff format --check .
	$(BIN)mypy src

# Store fresh outputs after a change: make outputs CHAPTERS=book/losses.ipynb
outputs: $(INSTALLED)
	$(PINNED) $(BIN)python book/_ext/store_outputs.py $(CHAPTERS)

# Recompute the stored experiments, or some: make results EXPERIMENTS=noise,table3
# After an interruption, the same command goes on.
results: $(INSTALLED)
	$(PINNED) $(BIN)python -m robustsvm.experiments all $(EXPERIMENTS:%=--only name=%) $(RESULTS_OPTIONS)

clean:
	rm -rf _build build

$(ENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(ENV)
	$(BIN)python $(PIP_INSTALL) --editable ".[dev]"
	touch $@
