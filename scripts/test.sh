#!/usr/bin/env bash
# Runs the unit tests and the doctests beside the suite: test.sh CARGO-OPTION...
set -euo pipefail
cd "$(dirname "$0")/.."

log=$(mktemp)
trap 'rm -f "$log"' EXIT
{
    status=0
    cargo test "$@" --lib --bins || status=$?
    cargo test "$@" --doc || status=$?
    exit $status
} &>"$log" &
others=$!

# The thread too many keeps the cores busy while a test waits for a timeout.
status=0
cargo test "$@" --test suite -- --test-threads="${RUST_TEST_THREADS:-$(($(nproc) + 1))}" || status=$?
wait $others || status=$?
cat "$log"
((status == 0)) || echo "Some tests have failed, in the suite or after it." >&2
exit $status
