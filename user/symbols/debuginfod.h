/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/error.h"

/*
 * Returns a descriptor of the debug file with this build-id, and its path in the cache for the
 * caller to free. Fails with -ENOENT if DEBUGINFOD_URLS is not set or no server has the file.
 */
int debuginfod_fetch(const char *build_id, char **path, struct error *err);
