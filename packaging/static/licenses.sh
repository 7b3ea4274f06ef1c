#!/bin/sh
# SPDX-License-Identifier: MIT
#
# licenses.sh MAP FOLDER
#
# Fills FOLDER with what must go with a static uprof: for each archive in the linker's MAP, the
# copyright file of its package, and in SOURCES the source package that it was built from.
set -eu
top=$(dirname "$0")/../..
map=$1
folder=$2

# The map starts with a line "ARCHIVE(MEMBER)" for each member that was taken.
linked_packages() {
	sed -n 's|^\(/[^ ]*\.a\)(.*|\1|p' "$map" | sort -u | xargs realpath | xargs dpkg-query -S 2>/dev/null |
		cut -d: -f1
	# Zydis is compiled here, with the inline functions of Zycore.
	printf '%s\n' libzydis-dev libzycore-dev
}

rm -rf "$folder"
mkdir -p "$folder"
cp "$top/LICENSE" "$top"/packaging/licenses/* "$folder"
if ! dpkg-query -W libzydis-dev >/dev/null 2>&1; then
	echo "The libraries are not Debian packages: add their notices to $folder yourself." >&2
	exit
fi
for name in GPL-3 LGPL-3; do
	cp "/usr/share/common-licenses/$name" "$folder/$name.0.txt"
done
for package in $(linked_packages | sort -u); do
	cp "/usr/share/doc/$package/copyright" "$folder/$package.copyright"
	dpkg-query -W -f '${source:Package}=${source:Version}\n' "$package:amd64"
done | sort -u >"$folder/SOURCES"
