#!/bin/sh
# Usage: fuzz.sh TIME [FILTER [WORKERS]]
#
# Runs each fuzz target for TIME, such as 10s; go test takes only one at a time.
# FILTER is an extended regular expression for "DIRECTORY TARGET", such as
# 'resp|FuzzApply'. WORKERS is by default the number of CPUs.
set -eu
cd "$(dirname "$0")/.."
time=${1:?usage: fuzz.sh TIME [FILTER [WORKERS]]} filter=${2:-.} workers=${3:-}

targets=$(grep -rHo --include='*_test.go' --exclude-dir='.?*' --exclude-dir=node_modules '^func Fuzz[A-Za-z0-9_]*' . |
	sed 's|/[^/]*:func | |' | grep -E -e "$filter" | sort | tr ' ' :)
if [ -z "$targets" ]; then
	echo "no fuzz target matches $filter" >&2
	exit 2
fi

failed=
for target in $targets; do
	echo "$target"
	# Targets with a node behind them never cover quite the same code twice, so minimising would take all their time.
	go test -run '^$' -fuzz "^${target#*:}\$" -fuzztime "$time" -fuzzminimizetime 20x ${workers:+-parallel "$workers"} "${target%:*}" ||
		failed="$failed $target"
done
if [ -n "$failed" ]; then
	echo "failed:$failed" >&2
	exit 1
fi
