#!/bin/sh
# Usage: dist.sh [OS/ARCH]...
#
# Builds a static reckon for each target, by default all that are supported, and
# lists their checksums in SHA256SUMS. They go in $DIST, by default dist/.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${DIST:=$root/dist}"
cd "$DIST"
out=$PWD
if [ $# -eq 0 ]; then
	set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
fi

# The checksums come last, so a run that fails leaves none.
rm -f SHA256SUMS reckon-linux-* reckon-darwin-* reckon-windows-*
names=
for target; do
	os=${target%/*} arch=${target#*/}
	name=reckon-$os-$arch
	if [ "$os" = windows ]; then
		name=$name.exe
	fi
	echo "building $name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -C "$root" -trimpath -ldflags='-s -w' -o "$out/$name" ./cmd/reckon
	names="$names $name"
done

sum=sha256sum
command -v sha256sum >/dev/null || sum='shasum -a 256' # macOS
# shellcheck disable=SC2086 # no name has a space
$sum $names >SHA256SUMS
cat SHA256SUMS
