# Each target installs what it lacks on Debian.

export PATH := $(PATH):$(HOME)/.cargo/bin
export PARCGNS_PYTHON ?= $(CURDIR)/target/python/bin/python
# Lets Open MPI start more ranks than there are cores, and run as root in a container.
export OMPI_MCA_rmaps_base_oversubscribe ?= 1
export PRTE_MCA_rmaps_default_mapping_policy ?= :oversubscribe
export OMPI_MCA_mpi_yield_when_idle ?= 1
export OMPI_ALLOW_RUN_AS_ROOT ?= 1
export OMPI_ALLOW_RUN_AS_ROOT_CONFIRM ?= 1
# A process that a test starts could otherwise inherit the lock of another test's file.
export HDF5_USE_FILE_LOCKING ?= FALSE

PREFIX ?= $(HOME)/.local
TARGET := $(or $(CARGO_TARGET_DIR),target)
CHECKPOINT := $(TARGET)/release/examples/checkpoint
# The targets that give Cargo these options share one build.
TEST_BUILD := --locked --features capi --config .cargo/optimised.toml
PYTHON_SOURCES := python/parcgns examples/python benches/from_python.py
TEST_PREFIX := $(abspath $(TARGET)/test-prefix)

.PHONY: demo demo-cluster test test-build test-build-32 test-32 test-fortran test-python test-python-install bench-python python-tools test-cluster test-large test-scale test-petsc test-mpich test-subfiling test-install test-faults test-gpu bench-gpu gpu-library fixtures interface documentation clippy lint lint-python bench pictures install build-tools test-tools cluster-tools

demo: build-tools
	cargo build --release --example checkpoint
ifdef FILE
	mpirun -n 5 $(CHECKPOINT) read "$$FILE"
else
	mpirun -n 3 $(CHECKPOINT) write $(TARGET)/demo.cgns
	mpirun -n 5 $(CHECKPOINT) restart $(TARGET)/demo.cgns
endif

demo-cluster: cluster-tools
	cargo build --release --example checkpoint
	scripts/cluster.sh with scripts/demo-cluster.sh $(CHECKPOINT)

test: test-build
	PARCGNS_PREFIX=$(TEST_PREFIX) scripts/test.sh $(TEST_BUILD)

test-build: test-tools
	cargo test $(TEST_BUILD) --no-run
	FC=mpif90 PARCGNS_ARCHIVE=$(TARGET)/debug/examples/libcgns.a scripts/install.sh $(TEST_PREFIX) library

test-build-32: test-tools
	FC=mpif90 INDEX_BITS=32 PROFILE=dev CARGO_INCREMENTAL=0 scripts/install.sh $(TEST_PREFIX)-32 library

# The C library with a 32-bit cgsize_t: every function, the headers, PETSc's habits and the corpus.
# The reference library is left out, since digests of its 64-bit indices would differ.
test-32: test-build-32
	env -u CGNS_REFERENCE PARCGNS_PREFIX=$(TEST_PREFIX)-32 cargo test $(TEST_BUILD) --test suite -- \
	    $(addprefix c_library::,programs_that_call the_headers what_petsc_does the_corpus)

test-fortran: test-build test-build-32
	for prefix in $(TEST_PREFIX) $(TEST_PREFIX)-32; do \
	    PARCGNS_PREFIX=$$prefix cargo test $(TEST_BUILD) --test suite -- --ignored fortran:: || exit; \
	done

# The module goes beside the Python sources, where the tests import it from.
test-python: python-tools
	cargo build --locked -p parcgns-python --features mpi --config profile.dev.debug=false
	install $(TARGET)/debug/lib_native.so python/parcgns/_native.abi3.so
	$(PARCGNS_PYTHON) -m ruff check --no-cache $(PYTHON_SOURCES) python/tests
	$(PARCGNS_PYTHON) -m ruff format --no-cache --check $(PYTHON_SOURCES) python/tests
	$(PARCGNS_PYTHON) -m mypy --cache-dir $(TARGET)/mypy-package $(PYTHON_SOURCES)
	PYTHONPATH=$(CURDIR)/python $(PARCGNS_PYTHON) -m pytest

test-python-install:
	@scripts/install-tools.sh lint
	CARGO_TARGET_DIR=$(abspath $(TARGET)) scripts/test-python-install.sh

# ONLY picks tests by a part of their names, such as `::short_` or `cluster::faults`.
test-cluster: cluster-tools test-build
	PARCGNS_PREFIX=$(TEST_PREFIX) scripts/cluster.sh with \
	    cargo test $(TEST_BUILD) --test suite -- --ignored --test-threads=1 $(or $(ONLY),cluster::)

test-large: test-tools
	cargo test --release --test suite -- --ignored large::

# RANKS lists the numbers of simulated ranks. The default needs about 10 GiB of memory.
test-scale: build-tools
	PARCGNS_RANKS="$(RANKS)" cargo test --release --lib -- --ignored --nocapture the_designs_job

test-petsc:
	@scripts/install-tools.sh petsc
	scripts/test-petsc.sh $(TARGET)/petsc

test-mpich: test-tools
	scripts/test-mpich.sh $(TARGET)/mpich

test-subfiling: test-tools
	scripts/test-subfiling.sh $(TARGET)/subfiling

test-install: test-tools
	scripts/test-install.sh $(TARGET)/install

test-faults: test-tools
	scripts/install.sh $(TARGET)/release-prefix library
	PARCGNS_PREFIX=$(abspath $(TARGET)/release-prefix) cargo test --test suite -- --ignored --nocapture fault_sweep::

test-gpu bench-gpu: gpu-library
	scripts/gpu.sh $(TARGET)/gpu-prefix $(@:-gpu=)

gpu-library:
	MPI=no FC=no scripts/install.sh $(TARGET)/gpu-prefix library

fixtures: test-tools
	PARCGNS_RENEW_FIXTURES=1 cargo test --test suite each_rule_has_a_broken_file

# With an example, the tools are those that `make test` builds.
documentation: build-tools
	RUSTDOCFLAGS="-D warnings" cargo doc --no-deps
	cargo build $(TEST_BUILD) --bins --example checkpoint

interface: documentation
	scripts/interface.py $(TARGET) --record

lint: documentation clippy lint-python
	cargo fmt --all --check
	scripts/interface.py $(TARGET)
	scripts/c-interface.py --check
	mkdir -p $(TARGET)/fortran && python3 -B fortran/generate.py include $(TARGET)/fortran

lint-python:
	@scripts/install-tools.sh lint
	$(PARCGNS_PYTHON) -m ruff check --no-cache fortran scripts tests
	$(PARCGNS_PYTHON) -m mypy --strict --ignore-missing-imports --cache-dir $(TARGET)/mypy fortran/*.py scripts/*.py

# Code that is dead in one set of features is alive in a larger one, so each set needs a pass.
clippy: build-tools
	cargo clippy --all-targets --features capi -- -D warnings
	for features in '' cli hdf5 mpi-direct mpi-direct,cli mpi,cli c-library c-library,mpi-direct capi32; do \
	    cargo clippy --no-default-features --features "$$features" -- -D warnings || exit; \
	done
	for features in '' mpi; do cargo clippy -p parcgns-python --features "$$features" -- -D warnings || exit; done

# The cluster needs root, so it starts only if ONLY names it.
ifneq ($(filter cluster,$(ONLY)),)
bench: cluster-tools
bench: WITH_CLUSTER := CLUSTER_SPACE=3g scripts/cluster.sh with
endif

bench: test-tools
	scripts/install.sh $(TARGET)/release-prefix library
	PARCGNS_PLEX=$(abspath $(TARGET)/petsc/plex) PARCGNS_PREFIX=$(abspath $(TARGET)/release-prefix) \
	    $(WITH_CLUSTER) cargo bench --bench speed -- $(ONLY)

bench-python: python-tools
	cargo build --locked --release -p parcgns-python
	install $(TARGET)/release/lib_native.so python/parcgns/_native.abi3.so
	PYTHONPATH=$(CURDIR)/python $(PARCGNS_PYTHON) benches/from_python.py

pictures: test-tools
	$(PARCGNS_PYTHON) -m pip install --quiet matplotlib
	cargo build --examples
	mpirun -n 2 $(TARGET)/debug/examples/checkpoint write $(TARGET)/cube.cgns 14
	rm -rf $(TARGET)/heat.cgns $(TARGET)/heat.steps
	mpirun -n 7 $(TARGET)/debug/examples/heat $(TARGET)/cube.cgns $(TARGET)/heat.cgns 300
	$(PARCGNS_PYTHON) scripts/picture.py $(TARGET)/heat.cgns docs/partition.png
	$(PARCGNS_PYTHON) scripts/chart.py
	cargo run --bin parcgns -- view fixtures/periodic-sector.cgns docs/view.png --size 760x380 --from=-0.6,1,0.7

install:
	@scripts/install-tools.sh $(if $(filter no,$(MPI)),serial,$(if $(filter no,$(HDF5)),mpi,build))
	scripts/install.sh "$(PREFIX)"

build-tools:
	@scripts/install-tools.sh build
	@scripts/find-hdf5.sh >/dev/null

cluster-tools:
	@scripts/cluster.sh usable
	@scripts/install-tools.sh cluster
	@scripts/find-hdf5.sh >/dev/null

python-tools:
	@scripts/install-tools.sh python

test-tools:
	@scripts/install-tools.sh test
	@scripts/find-hdf5.sh >/dev/null
