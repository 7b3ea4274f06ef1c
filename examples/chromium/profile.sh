#!/bin/sh
# SPDX-License-Identifier: MIT
#
# profile.sh CAPTURE [PAGE]: sample every process of headless Chromium while it loads a local page.
#
# A sandboxed renderer cannot write its perf map, so the sandbox is off: load only a page that you
# trust. Under sudo, Chromium runs as you.
set -eu

capture=${1:?usage: profile.sh CAPTURE [PAGE]}
page=$(realpath "${2:-$(dirname "$0")/page.html}")
uprof=${UPROF:-uprof}

profile=$(mktemp -d)
trap 'rm -rf "$profile"' EXIT
set --
if [ -n "${SUDO_USER:-}" ]; then
	chown "$SUDO_USER" "$profile"
	set -- --user "$SUDO_USER"
fi

# V8 leaves /tmp/perf-PID.map for each renderer; its log goes in the folder that is removed.
v8_flags="--perf-basic-prof --interpreted-frames-native-stack --logfile=$profile/v8.log --no-logfile-per-isolate"

"$uprof" run --sample -o "$capture" "$@" -- \
	chromium --headless --no-sandbox --disable-gpu --no-first-run \
	--disable-background-networking --disable-component-update --disable-sync \
	--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$profile" \
	--js-flags="$v8_flags" --dump-dom "file://$page" >/dev/null
"$uprof" report --stacks "$capture"
