#!/bin/sh
# SPDX-License-Identifier: MIT
#
# fresh-root.sh ROOT MAKE-ARGUMENT...
#
# Runs make on a copy of this tree inside ROOT, a minimal Debian with only make added, so that
# nothing on this machine can hide a missing package. ROOT is made if it is absent.
set -eu
PATH=$PATH:/usr/sbin:/sbin
SUITE=bookworm
TREE=/usr/src/uprof
top=$(dirname "$(dirname "$(realpath "$0")")")

die() {
	echo "$0: $*" >&2
	exit 1
}

apt_sources() {
	# shellcheck disable=SC2016 # The fields are apt's.
	apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' \
		'Identifier: Packages' 'Origin: Debian' 'Component: main' |
		grep -E " $SUITE(-updates|-security)? main$" | sort -u
}

bootstrap() {
	mirror=$(apt_sources | awk -v suite=$SUITE '$3 == suite { print $2; exit }')
	[ -n "$mirror" ] ||
		die "apt knows no mirror of Debian $SUITE; run this on Debian 12, after 'apt-get update'"
	unshare --mount debootstrap --variant=minbase --include=make $SUITE "$root" "$mirror"
	apt_sources >"$root/etc/apt/sources.list"
	apt-config dump | grep -iE '^Acquire::(.*::Proxy|Check-(Date|Valid-Until))' \
		>"$root/etc/apt/apt.conf.d/50host" || true
	echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/disposable"
	# No package may start a service.
	printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
	chmod +x "$root/usr/sbin/policy-rc.d"
	mkdir "$root$TREE"
}

# The files keep their dates, and build/ stays, so a second run builds only what has changed.
copy_tree() {
	find "$root$TREE" -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
	git -C "$top" ls-files -z --cached --others --exclude-standard |
		tar -C "$top" -c --null --ignore-failed-read -T - |
		tar -C "$root$TREE" -x --no-same-owner
	cp -L /etc/hosts /etc/resolv.conf "$root/etc/"
}

# Not chroot, under which the kernel refuses the user namespaces that some tests make.
enter() {
	mount --bind "$root" "$root"
	mount -t proc proc "$root/proc"
	mount --rbind /sys "$root/sys"
	mount --rbind /dev "$root/dev"
	cd "$root"
	pivot_root . mnt
	hash -r
	umount --lazy /mnt
	cd $TREE
	exec env -i HOME=/root LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin TERM="${TERM:-dumb}" \
		UPROF_TEST_TIME_SCALE="${UPROF_TEST_TIME_SCALE:-1}" make "$@"
}

[ $# -ge 2 ] || die "give a folder, then what to make"
[ "$(id -u)" = 0 ] || die "this needs root; run it with sudo"
root=$(realpath -m "$1")
shift

if [ "${FRESH_ROOT_PARENT:-}" = $PPID ]; then
	enter "$@"
fi
if [ ! -d "$root$TREE" ]; then
	[ -z "$(ls -A "$root" 2>/dev/null)" ] ||
		die "$root is not a root that this script finished; remove it, or give another folder"
	bootstrap
fi
copy_tree
FRESH_ROOT_PARENT=$$ unshare --mount --propagation private "$0" "$root" "$@"
