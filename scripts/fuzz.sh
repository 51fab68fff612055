#!/bin/sh
# Usage: fuzz.sh TIME
#
# Runs each fuzz target for TIME, such as 10s. go test takes only one at a time.
set -eu
cd "$(dirname "$0")/.."

packages=$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./...)
for package in $packages; do
	listing=$(go test -list '^Fuzz' "$package")
	for target in $(echo "$listing" | grep '^Fuzz' || true); do
		echo "$package: $target"
		go test -run '^$' -fuzz "^$target\$" -fuzztime "$1" "$package"
	done
done
