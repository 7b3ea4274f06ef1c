// SPDX-License-Identifier: MIT
#include "kernel/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/*
 * The head's page, the data, and two pages of the mirror that the kernel keeps after the data for
 * records that wrap. Mapping the whole mirror would count the buffer twice in our resident size.
 */
static size_t readable_bytes(const struct ring *ring)
{
	size_t page = getpagesize();

	return page + ring->bytes + (ring->bytes > page ? 2 * page : page);
}

int ring_map(struct ring *ring, int fd, size_t bytes)
{
	size_t page = getpagesize();
	void *mapped;

	*ring = (struct ring){ .fd = fd, .bytes = bytes };
	mapped = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapped == MAP_FAILED)
		return -errno;
	ring->shared_tail = mapped;
	mapped = mmap(NULL, readable_bytes(ring), PROT_READ, MAP_SHARED, fd, (off_t)page);
	if (mapped == MAP_FAILED)
		return -errno;
	ring->shared_head = mapped;
	ring->data = (const char *)mapped + page;
	return 0;
}

void ring_unmap(struct ring *ring)
{
	if (ring->shared_tail)
		munmap(ring->shared_tail, getpagesize());
	if (ring->shared_head)
		munmap((void *)ring->shared_head, readable_bytes(ring));
	*ring = (struct ring){ .fd = -1 };
}
