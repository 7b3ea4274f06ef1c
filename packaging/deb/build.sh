#!/bin/sh
# SPDX-License-Identifier: MIT
#
# build.sh FOLDER VERSION PACKAGE
#
# Makes the file PACKAGE from what `make install` has put in FOLDER/debian/uprof.
set -eu
umask 022
here=$(dirname "$(realpath "$0")")
version=$2
package=$(realpath "$3")
cd "$1"
tree=debian/uprof
docs=$tree/usr/share/doc/uprof

SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git -C "$here" log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

write_changelog() {
	cat <<-END
		uprof ($version) unstable; urgency=medium

		  * Version $version.

		 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -uR -d "@$SOURCE_DATE_EPOCH")
	END
}

write_copyright() {
	cat "$here/copyright"
	sed -n '/^Permission/,$ { s/^$/./; s/^/ /; p }' "$here/../../LICENSE"
}

cp "$here/control" debian/
write_changelog >debian/changelog
gzip -9n <debian/changelog >$docs/changelog.gz

# dpkg keeps its own list of files, and Debian one copy of each common licence.
rm $docs/.installed $docs/LICENSE $docs/*GPL-*.txt
write_copyright >$docs/copyright
ln -s copyright $docs/LICENSE
sed -i 's|/usr/local/bin/uprof|/usr/bin/uprof|' $docs/examples/*.service

strip --remove-section=.comment --remove-section=.note $tree/usr/bin/uprof
find $tree -path '*/share/man/*' -type f -exec gzip -9n {} +

mkdir $tree/DEBIAN
dpkg-shlibdeps $tree/usr/bin/uprof
dpkg-gencontrol -P$tree \
	-Vlibiberty:Source="$(dpkg-query -W -f '${source:Package} (= ${source:Version})' libiberty-dev)"
(cd $tree && find usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum >DEBIAN/md5sums)
dpkg-deb --root-owner-group -Zxz --build $tree "$package" >/dev/null
echo "Built $3"
