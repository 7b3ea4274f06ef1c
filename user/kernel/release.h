/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/utsname.h>

/* Distributions backport features, so this is only for what cannot be tried. */
static inline bool release_is_at_least(int major, int minor)
{
	struct utsname system;
	int found_major, found_minor;

	return !uname(&system) &&
	       sscanf(system.release, "%d.%d", &found_major, &found_minor) == 2 &&
	       (found_major > major || (found_major == major && found_minor >= minor));
}
