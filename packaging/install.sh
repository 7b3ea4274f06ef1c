#!/bin/sh
# SPDX-License-Identifier: MIT
#
# install.sh install    reads lines of "MODE FOLDER FILE...", each FOLDER being under PREFIX
# install.sh uninstall
#
# Installing lists each file that it copies and each folder that it has to make. Uninstalling
# removes just those, so it works from any version of the source, and spares what was there before.
set -eu

DESTDIR=${DESTDIR:-}
LIST=${PREFIX%/}/share/doc/uprof/.installed

make_folder() {
	[ -n "$1" ] && [ ! -d "$DESTDIR$1" ] || return 0
	make_folder "${1%/*}"
	mkdir -m 755 "$DESTDIR$1"
	echo "$1/" >&3
}

# A FILE of the form PATH=NAME is installed under that name.
copy_files() {
	while read -r mode folder files; do
		folder=${PREFIX%/}/$folder
		make_folder "$folder"
		for file in $files; do
			name=${file##*[/=]}
			install -m "$mode" "${file%=*}" "$DESTDIR$folder/$name"
			echo "$folder/$name" >&3
		done
	done
}

uninstall() {
	# Reversed, a folder comes after all that is in it.
	paths=$(LC_ALL=C sort -ru "$DESTDIR$LIST")
	rm -f "$DESTDIR$LIST"
	echo "$paths" | while IFS= read -r path; do
		case $path in
		*/) [ ! -d "$DESTDIR$path" ] || rmdir --ignore-fail-on-non-empty "$DESTDIR$path" ;;
		/*) rm -f "$DESTDIR$path" ;;
		esac
	done
}

start_list() {
	[ -z "$DESTDIR" ] || mkdir -p "$DESTDIR"
	made=$(make_folder "${LIST%/*}" 3>&1)
	echo "$made" | sed '/^$/d' | install -m 644 /dev/stdin "$DESTDIR$LIST"
}

case $PREFIX in
/*) ;;
*)
	echo "PREFIX is '$PREFIX'; give an absolute path" >&2
	exit 2
	;;
esac

case ${1:-} in
install)
	[ ! -e "$DESTDIR$LIST" ] || uninstall
	start_list
	copy_files 3>>"$DESTDIR$LIST"
	echo "Installed $DESTDIR${PREFIX%/}/bin/uprof"
	;;
uninstall)
	if [ -e "$DESTDIR$LIST" ]; then
		uninstall
	else
		echo "Nothing is installed in $DESTDIR$PREFIX; give the PREFIX that 'make install' had" >&2
	fi
	;;
*)
	echo "usage: $0 install | uninstall" >&2
	exit 2
	;;
esac
