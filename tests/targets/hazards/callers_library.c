// SPDX-License-Identifier: MIT
/* The loader learns from the return address that these calls come from this library. */
#include <dlfcn.h>
#include <unistd.h>

#include "serve.h"

PROBED void *jumps_to_dlopen(const char *path)
{
	return dlopen(path, RTLD_NOW);
}

PROBED void *jumps_to_dlsym(const char *name)
{
	return dlsym(RTLD_NEXT, name);
}

long open_neighbour(void)
{
	REQUIRE(jumps_to_dlopen("$ORIGIN/libneighbour.so") != NULL);
	return 1;
}

long find_next(void)
{
	REQUIRE(jumps_to_dlsym("getppid") == (void *)getppid);
	REQUIRE(dlerror() == NULL);
	return 1;
}
