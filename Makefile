# Each target installs what it lacks on Debian.

export PATH := $(PATH):$(HOME)/.cargo/bin
export PARCGNS_PYTHON ?= $(CURDIR)/target/python/bin/python
# Lets Open MPI start more ranks than there are cores, and run as root in a container.
export OMPI_MCA_rmaps_base_oversubscribe ?= 1
export PRTE_MCA_rmaps_default_mapping_policy ?= :oversubscribe
export OMPI_MCA_mpi_yield_when_idle ?= 1
export OMPI_ALLOW_RUN_AS_ROOT ?= 1
export OMPI_ALLOW_RUN_AS_ROOT_CONFIRM ?= 1

TARGET := $(or $(CARGO_TARGET_DIR),target)
CHECKPOINT := $(TARGET)/release/examples/checkpoint

.PHONY: demo test test-large fixtures lint bench install build-tools test-tools

demo: build-tools
	cargo build --release --example checkpoint
ifdef FILE
	mpirun -n 5 $(CHECKPOINT) read "$$FILE"
else
	mpirun -n 3 $(CHECKPOINT) write $(TARGET)/demo.cgns
	mpirun -n 5 $(CHECKPOINT) restart $(TARGET)/demo.cgns
endif

test: test-tools
	cargo test --locked

test-large: test-tools
	cargo test --release --test suite -- --ignored

fixtures: test-tools
	PARCGNS_RENEW_FIXTURES=1 cargo test --test suite each_rule_has_a_broken_file

lint: build-tools
	cargo fmt --check
	cargo clippy --all-targets -- -D warnings
	for features in '' cli write write,cli mpi; do \
	    cargo clippy --no-default-features --features "$$features" -- -D warnings || exit; \
	done

bench: test-tools
	cargo bench --bench speed -- $(ONLY)

install: build-tools
	cargo install --locked --path .

build-tools:
	@scripts/install-tools.sh build

test-tools:
	@scripts/install-tools.sh test
