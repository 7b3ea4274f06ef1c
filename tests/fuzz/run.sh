#!/bin/sh
# SPDX-License-Identifier: MIT
#
# run.sh BUILD NAME [FLAG...]   run one fuzzer, on its seeds and on what its earlier runs kept
set -eu
build=$1 name=$2
shift 2
dictionary=tests/fuzz/$name.dict
[ ! -e "$dictionary" ] || set -- "-dict=$dictionary" "$@"
# Several targets write each input to a file.
[ ! -w /dev/shm ] || export TMPDIR="${TMPDIR:-/dev/shm}"
export UBSAN_OPTIONS=print_stacktrace=1

mkdir -p "$build/corpus/$name" "$build/faults"
if [ "$name" = capture ]; then
	for stored in tests/stored/*/*/; do
		(cd "$stored" && tail -v -n +1 -- *.json *.bin) >"$build/corpus/$name/$(basename "$stored")"
	done
fi
echo "Fuzzing $name. An input that finds a fault goes to $build/faults/."
exec "$build/fuzzers/$name" -timeout=20 -print_final_stats=1 \
	"-artifact_prefix=$build/faults/$name-" "$@" "$build/corpus/$name" "tests/fuzz/seeds/$name"
