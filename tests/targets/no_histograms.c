/* SPDX-License-Identifier: MIT */
/* Preloaded into uprof, this refuses the memory for each page of a histogram. */
#include <stddef.h>
#include <stdint.h>

#define BUCKETS_PER_PAGE 64

void *__libc_calloc(size_t count, size_t size);

void *calloc(size_t count, size_t size)
{
	if (count == BUCKETS_PER_PAGE && size == sizeof(uint64_t))
		return NULL;
	return __libc_calloc(count, size);
}
