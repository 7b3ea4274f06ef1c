#!/bin/sh
# SPDX-License-Identifier: MIT
#
# packages.sh check GROUP...    name the missing Debian or Ubuntu packages, and fail if any
# packages.sh install GROUP...  install them
# packages.sh bpftool           print the path of a bpftool that works
#
# A package counts as present if what we need from it is there, whoever installed it.
set -eu
PATH=$PATH:/usr/sbin:/sbin

needs() {
	cat <<EOF
build gcc                    has_command ${CC:-cc}
build clang                  has_command ${CLANG:-clang}
build binutils               has_command ${AR:-ar}
build bpftool                find_bpftool
build libc6-dev              has_header stdio.h
build libbpf-dev             has_header bpf/libbpf.h
build libdw-dev              has_header elfutils/libdw.h
build libelf-dev             has_header gelf.h
build libiberty-dev          has_header libiberty/demangle.h
build libjansson-dev         has_header jansson.h
build liblzma-dev            has_header lzma.h
build libtraceevent-dev      has_header traceevent/event-parse.h
build libzydis-dev           has_header Zydis/Zydis.h
build nettle-dev             has_header nettle/sha2.h
build zlib1g-dev             has_header zlib.h
deb   dpkg-dev               has_command dpkg-shlibdeps
static dpkg-dev              has_command dpkg-source
manual lowdown               has_command lowdown
manual python3               has_module json
test  bash-completion        has_file /usr/share/bash-completion/bash_completion
test  binutils-gold          has_command ld.gold
test  busybox-static         has_package busybox-static
test  chromium               has_browser chromium
test  chromium-driver        has_browser chromedriver
test  default-jdk-headless   has_command javac
test  dpkg-dev               has_command dpkg-shlibdeps
test  e2fsprogs              has_command mke2fs
test  g++                    has_command g++
test  git                    has_command git
test  golang-go              has_command go
test  hyperfine              has_command hyperfine
test  jq                     has_command jq
test  libcap2-bin            has_command capsh
test  libcmocka-dev          has_header cmocka.h
test  libdebuginfod1         has_package libdebuginfod1
test  linux-perf             has_command perf
test  lld                    has_command ld.lld
test  llvm                   has_command llvm-objcopy
test  lowdown                has_command lowdown
test  man-db                 has_command lexgrog
test  mold                   has_command mold
test  nodejs                 has_command node
test  npm                    has_command npm
test  python3-greenlet       has_module greenlet
test  python3-markdown-it    has_module markdown_it
test  python3-numpy          has_module numpy
test  python3-pytest         has_module pytest
test  python3-pytest-timeout has_module pytest_timeout
test  python3-pytest-xdist   has_module xdist
test  qemu-system-x86        has_command qemu-system-x86_64
test  rustc                  has_package rustc
test  sqlite3                has_command sqlite3
test  util-linux             has_command setpriv
test  valgrind               has_command valgrind
test  wrk                    has_command wrk
test  xz-utils               has_command xz
test  zsh                    has_command zsh
bench bpftrace               has_command bpftrace
bench hyperfine              has_command hyperfine
bench libbpf-tools           has_command funclatency
bench linux-perf             has_command perf
bench nodejs                 has_command node
bench python3                has_module json
bench sqlite3                has_command sqlite3
bench time                   has_file /usr/bin/time
sanitize libclang-rt-dev     has_fuzzer_runtime
lint  black                  has_module black
lint  clang-format           has_command clang-format
lint  clang-tidy             has_command clang-tidy
lint  eslint                 has_command eslint
lint  flake8                 has_module flake8
lint  g++                    has_command g++
lint  golang-go              has_command gofmt
lint  libcmocka-dev          has_header cmocka.h
lint  mypy                   has_module mypy
lint  python3-markdown-it    has_module markdown_it
lint  python3-pytest         has_module pytest
lint  shellcheck             has_command shellcheck
check-compilers clang-14     has_command clang-14
check-compilers clang-22     has_command clang-22
check-deb lintian            has_command lintian
check-fresh debootstrap      has_command debootstrap
check-fresh git              has_command git
EOF
}

# A compiler may be given with a wrapper or flags, as in "ccache gcc".
has_command() {
	command -v "${1%% *}"
}

# Ubuntu has Chromium only as a snap, so the browser tests are skipped there if it is absent.
has_browser() {
	has_command "$1" || grep -qsi ubuntu /etc/os-release
}

has_file() {
	[ -e "$1" ]
}

has_header() {
	# shellcheck disable=SC2086 # The compiler and its flags are lists of words.
	printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" |
		${CC:-cc} ${CPPFLAGS:-} ${CFLAGS:-} -E -x c - || [ -e "/usr/include/$1" ]
}

# It comes with the sanitizers' runtimes.
has_fuzzer_runtime() {
	[ -e "$(${CLANG:-clang} -print-runtime-dir)/libclang_rt.fuzzer-x86_64.a" ] ||
		[ -e "$(${CLANG:-clang} -print-runtime-dir)/libclang_rt.fuzzer.a" ]
}

has_module() {
	"${PYTHON:-/usr/bin/python3}" -c \
		'import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))' "$1"
}

# For where only the distribution's build will do. Without dpkg there is no telling.
has_package() {
	! has_command dpkg-query || [ "$(dpkg-query -W -f '${db:Status-Status}' "$1")" = installed ]
}

# Ubuntu's bpftool on PATH is a wrapper that fails without the running kernel's linux-tools,
# though that of any kernel can make a skeleton.
find_bpftool() {
	for tool in ${BPFTOOL:-bpftool} /usr/lib/linux-tools/*/bpftool; do
		if "$tool" version >/dev/null 2>&1; then
			command -v "$tool"
			return
		fi
	done
	return 1
}

local_name() {
	if [ "$1" = bpftool ] && grep -qsi ubuntu /etc/os-release &&
		! apt-cache show bpftool 2>/dev/null | grep -q '^Version:'; then
		echo linux-tools-generic
	else
		echo "$1"
	fi
}

missing() {
	needs | while read -r group package probe argument; do
		case " $* " in
		*" $group "*) "$probe" "$argument" </dev/null >/dev/null 2>&1 || local_name "$package" ;;
		esac
	done | sort -u | paste -s -d ' ' -
}

check() {
	packages=$(missing "$@")
	[ -n "$packages" ] || return 0
	echo "Packages are missing. On Debian or Ubuntu, install them with:" >&2
	echo "  sudo apt-get install $packages" >&2
	return 1
}

apt_get() {
	set -- env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 "$@"
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

can_install() {
	has_command apt-get && { [ "$(id -u)" = 0 ] || has_command sudo; }
}

install() {
	packages=$(missing "$@")
	[ -n "$packages" ] || return 0
	if can_install >/dev/null; then
		echo "Installing missing packages: $packages" >&2
		# One unreachable source fails the update, yet the others may have all that we need.
		apt_get update || true
		# The new lists may change what a package is called.
		# shellcheck disable=SC2046 # One word for each package.
		apt_get install -y --no-install-recommends $(missing "$@")
	fi
	check "$@"
}

case ${1:-} in
check | install) "$@" ;;
bpftool) find_bpftool ;;
*)
	echo "usage: $0 check GROUP... | install GROUP... | bpftool" >&2
	exit 2
	;;
esac
