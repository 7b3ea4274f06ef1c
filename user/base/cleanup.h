/* SPDX-License-Identifier: MIT */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Runs `function(&variable)` when the variable leaves scope. */
#define auto_cleanup(function) __attribute__((cleanup(function)))
#define auto_free auto_cleanup(free_pointer)
#define auto_close auto_cleanup(close_descriptor)
#define auto_fclose auto_cleanup(close_stream)
#define auto_closedir auto_cleanup(close_listing)

/* Move ownership out of a scoped variable. */
#define take_pointer(variable)                       \
	({                                           \
		typeof(variable) taken = (variable); \
		(variable) = NULL;                   \
		taken;                               \
	})

static inline int take_descriptor(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static inline void free_pointer(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_descriptor(int *fd)
{
	int saved_errno = errno;

	if (*fd >= 0)
		close(take_descriptor(fd));
	errno = saved_errno;
}

static inline void close_stream(FILE **stream)
{
	if (*stream)
		fclose(*stream);
}

static inline void close_listing(DIR **listing)
{
	if (*listing)
		closedir(*listing);
}
