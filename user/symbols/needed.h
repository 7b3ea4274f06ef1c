/* SPDX-License-Identifier: MIT */
#pragma once

#include "symbols/object.h"

/*
 * Looks under `root` for a library that `user` needs: in its run path, our LD_LIBRARY_PATH, the
 * run path of `program` (which may be NULL) and the usual folders. That is a good guess at the
 * loader's choice, no more. Returns a descriptor and a path for the caller to free, or -ENOENT or
 * -ENOMEM.
 */
int needed_open(const struct object *user, const struct object *program, int root, const char *name,
		char **path);
