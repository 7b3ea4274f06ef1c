// SPDX-License-Identifier: MIT
/* A static program cannot safely load a library, which would bring a second libc with it. */
#include "symbols/debuginfod.h"

#include <stdlib.h>
#include <string.h>

/* The linker sends elfutils and libtraceevent here for their plug-ins, which are optional. */
void *refuse_dlopen(const char *path, int flags) __asm__("__wrap_dlopen");

void *refuse_dlopen(const char *path, int flags)
{
	(void)path;
	(void)flags;
	return NULL;
}

int debuginfod_fetch(const char *build_id, char **path, struct error *err)
{
	const char *servers = secure_getenv("DEBUGINFOD_URLS");

	(void)path;
	if (!servers || !servers[strspn(servers, " ")])
		return fail(err, -ENOENT, "DEBUGINFOD_URLS is not set");
	return fail(
		err, -ELIBACC,
		"DEBUGINFOD_URLS is set but a static uprof cannot use debuginfod; copy the file "
		"from 'debuginfod-find debuginfo %s' to /usr/lib/debug/.build-id/%.2s/%s.debug",
		build_id, build_id, build_id + 2);
}
