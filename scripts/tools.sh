#!/bin/sh
# Usage: tools.sh redis|valkey|mariadb|postgres|mysql|rabbitmq|chromium|golangci-lint|shellcheck|php|php-libraries...
#
# Makes sure that each tool is at hand in the right version. One that is not on
# PATH is installed from conda-forge under .tools, and linked into .tools/bin,
# which the Makefile puts first on PATH. MariaDB, Chromium and the PHP libraries,
# which conda-forge lacks, are unpacked there from Debian's packages.
set -eu

tools=$(cd "$(dirname "$0")/.." && pwd)/.tools

# on_path PATTERN PROGRAM...: does each program's --version match the pattern?
on_path() {
	pattern=$1
	shift
	for program; do
		"$program" --version 2>/dev/null | grep -Eq "$pattern" || return 1
	done
}

# provide PACKAGE VERSION PATTERN PROGRAM...
provide() {
	package=$1 version=$2
	shift 2
	if on_path "$@"; then
		return
	fi
	shift

	# Each package has a prefix of its own, because Valkey brings a redis-server too.
	prefix=$tools/$package-$version
	if [ ! -e "$prefix/.installed" ]; then
		if ! command -v micromamba >/dev/null; then
			missing "$*" "micromamba, which would install it from conda-forge, is not on PATH either"
		fi
		echo "installing $package $version into $prefix"
		rm -rf "$prefix"
		micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$package=$version" ||
			missing "$*" "micromamba could not install $package=$version from conda-forge"
		touch "$prefix/.installed"
	fi
	mkdir -p "$tools/bin"
	for program; do
		ln -sf "../$package-$version/bin/$program" "$tools/bin/$program"
	done
}

# unpack NAME [--with-dependencies] PACKAGE...: puts the files of Debian packages under .tools/NAME.
# With package lists of its own, it needs no root and leaves the system alone.
unpack() (
	prefix=$tools/$1
	shift
	if [ -e "$prefix/.installed" ]; then
		return
	fi
	if ! command -v apt-get >/dev/null; then
		echo "missing: apt-get, which would fetch $*. Put their files under $prefix, and create .installed there." >&2
		exit 1
	fi
	echo "unpacking $* into $prefix"
	rm -rf "$prefix"
	mkdir -p "$prefix/apt/lists/partial"
	cd "$prefix/apt"
	apt() { apt-get -qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)" "$@"; }
	apt update
	if [ "$1" = --with-dependencies ]; then
		shift
		# shellcheck disable=SC2046 # a package's name is one word
		set -- "$@" $(apt --simulate --no-install-recommends install "$@" | awk '$1 == "Inst" { print $2 }')
	fi
	apt download "$@"
	for archive in ./*.deb; do
		dpkg-deb --extract "$archive" "$prefix"
	done
	rm -rf "$prefix/apt"
	touch "$prefix/.installed"
)

# mariadb unpacks the server, and links a script that shows it its libraries.
mariadb() {
	if [ ! -e "$tools/mariadb/.installed" ] && ! command -v apt-get >/dev/null; then
		echo "missing: MariaDB's mariadbd. It is not on PATH, and apt-get, which would fetch it, is not on PATH either." >&2
		exit 1
	fi
	unpack mariadb mariadb-server-core '^libaio1(t64)?$' liburing2 libnuma1 libpmem1 libndctl6 libdaxctl1
	launcher=$tools/mariadb/usr/bin/mariadbd
	if [ ! -x "$launcher" ]; then
		cat >"$launcher" <<-'END'
			#!/bin/sh
			usr=$(dirname "$(readlink -f "$0")")/..
			LD_LIBRARY_PATH=$(printf '%s:' "$usr"/lib/*-linux-*)$usr/lib exec "$usr/sbin/mariadbd" "$@"
		END
		chmod +x "$launcher"
	fi
	if ! "$launcher" --version >/dev/null; then
		echo "missing: a library that MariaDB needs, named above. Install it, or put a mariadbd on PATH." >&2
		exit 1
	fi
	mkdir -p "$tools/bin"
	ln -sf ../mariadb/usr/bin/mariadbd "$tools/bin/mariadbd"
}

# unpack_chromium unpacks the headless build, with whatever libraries the system lacks.
unpack_chromium() {
	unpack chromium --with-dependencies chromium-headless-shell
	launcher=$tools/chromium/launch
	cat >"$launcher" <<-'END'
		#!/bin/sh
		usr=$(dirname "$(readlink -f "$0")")/usr
		LD_LIBRARY_PATH=$(printf '%s:' "$usr"/lib/*-linux-* "$usr"/lib/*-linux-*/pulseaudio)$usr/lib exec "$usr/lib/chromium/chromium-headless-shell" "$@"
	END
	chmod +x "$launcher"
	if ! "$launcher" --version >/dev/null; then
		echo "missing: a library that Chromium needs, named above. Install it, or put a chromium on PATH." >&2
		exit 1
	fi
	mkdir -p "$tools/bin"
	ln -sf ../chromium/launch "$tools/bin/chromium"
}

missing() {
	echo "missing: version $version of $1. It is not on PATH, and $2." >&2
	exit 1
}

for tool; do
	case $tool in
	redis) provide redis-server 8.8 '^(Redis server v=|redis-cli )8\.8\.' redis-server redis-cli ;;
	valkey) provide valkey-server 9.1 '^Valkey server v=9\.1\.' valkey-server ;;
	postgres) provide postgresql 18 '\(PostgreSQL\) 18\.' postgres initdb ;;
	mysql) provide mysql-server 9 ' Ver 9\.' mysqld ;;
	mariadb) on_path MariaDB mariadbd || mariadb ;;
	rabbitmq) provide rabbitmq-server 4.2 '^RabbitMQ' epmd ;; # no epmd matches, so the tests find it under .tools
	chromium) on_path . chromium || unpack_chromium ;;
	golangci-lint) provide golangci-lint 2.12.2 'version v?2\.12\.2 ' golangci-lint ;;
	shellcheck) provide shellcheck 0.11 '^version: 0\.(9|[1-9][0-9])\.' shellcheck ;;
	php) provide php 8.1 '^PHP 8\.[1-3]\.' php ;; # later ones deprecate parts of Debian's Predis
	php-libraries) unpack php-libraries php-predis php-codesniffer ;;
	*)
		echo "unknown tool: $tool" >&2
		exit 2
		;;
	esac
done
