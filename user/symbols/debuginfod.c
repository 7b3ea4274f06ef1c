// SPDX-License-Identifier: MIT
#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "libdebuginfod.so.1"

int debuginfod_fetch(const char *build_id, char **path, struct error *err)
{
	const char *servers = secure_getenv("DEBUGINFOD_URLS");

	if (!servers || !servers[strspn(servers, " ")])
		return fail(err, -ENOENT, "DEBUGINFOD_URLS is not set");

	/*
	 * Loaded only now, as it brings in libcurl; never unloaded, as libcurl may leave threads.
	 */
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_NODELETE);
	void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;
	void (*end)(void *) = library ? dlsym(library, "debuginfod_end") : NULL;
	int (*find)(void *, const char *, int, char **) =
		library ? dlsym(library, "debuginfod_find_debuginfo") : NULL;

	if (library)
		dlclose(library);
	if (!begin || !end || !find)
		return fail(err, -ELIBACC,
			    "DEBUGINFOD_URLS is set but " LIBRARY " cannot be loaded; "
			    "install libdebuginfod1");

	void *client = begin();

	if (!client)
		return fail_no_memory(err);

	/* A length of 0 says that the build-id is in hexadecimal. */
	int fd = find(client, build_id, 0, path);

	end(client);
	if (fd < 0)
		return fail(err, fd, "debuginfod failed: %s; check DEBUGINFOD_URLS, or unset it",
			    strerror(-fd));
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}
