#!/bin/sh
# SPDX-License-Identifier: MIT
#
# zydis-source.sh FOLDER
#
# Debian ships Zydis only as a shared library. This unpacks the source package of the installed
# version as FOLDER, from the mirror that apt uses. It needs no root, and leaves apt's state alone.
set -eu

die() {
	echo "Cannot get the source of Zydis: $*." >&2
	echo "To use a copy of your own, of the installed headers' version, give make ZYDIS=FOLDER." >&2
	exit 1
}

private_apt() {
	apt-get -qq -o Dir::Etc::SourceList="$scratch/sources.list" -o Dir::Etc::SourceParts=- \
		-o Dir::State::Lists="$scratch/lists" -o Dir::Cache="$scratch/cache" \
		-o APT::Sandbox::User="$(id -un)" -o Acquire::Retries=3 "$@" >/dev/null
}

version=$(dpkg-query -W -f '${Version}' libzydis-dev) || die "libzydis-dev is not installed"
source=$(dpkg-query -W -f '${source:Package}=${source:Version}' libzydis-dev)
# A line is "NAME | VERSION | MIRROR SUITE/COMPONENT ARCHITECTURE Packages".
origin=$(apt-cache madison libzydis-dev |
	awk -v version="$version" '$3 == version { sub("/", " ", $6); print $5, $6; exit }')
[ -n "$origin" ] || die "apt knows no mirror with libzydis-dev $version; run 'sudo apt-get update'"

mkdir -p "$(dirname "$1")"
folder=$(realpath "$1")
scratch=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p lists/partial cache
echo "deb-src $origin" >sources.list
{ private_apt update && private_apt source --download-only "$source"; } ||
	die "apt cannot download $source"
# apt has checked the files against the mirror's signature.
dpkg-source --no-check --extract ./*.dsc source >/dev/null
mv -T source "$folder"
