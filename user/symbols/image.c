// SPDX-License-Identifier: MIT
#include "symbols/image.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbols/bounds.h"

#define CHUNK_BYTES 65536

struct image {
	int fd;
	uint64_t size;
	uint64_t kept;
	uint8_t *bytes;
	bool present[];
};

static uint64_t chunks_for(uint64_t size)
{
	return (size + CHUNK_BYTES - 1) / CHUNK_BYTES;
}

struct image *image_create(int fd, uint64_t size)
{
	struct image *image = calloc(1, sizeof(*image) + chunks_for(size));

	if (!image)
		return NULL;
	image->fd = fd;
	image->size = size;
	/* Address space alone: a chunk counts as memory only once it is made writable. */
	image->bytes = mmap(NULL, chunks_for(size) * CHUNK_BYTES, PROT_NONE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (image->bytes == MAP_FAILED) {
		free(image);
		return NULL;
	}
	return image;
}

void image_free(struct image *image)
{
	if (image)
		munmap(image->bytes, chunks_for(image->size) * CHUNK_BYTES);
	free(image);
}

bool image_holds(const struct image *image, uint64_t offset, uint64_t size)
{
	return offset <= image->size && size <= image->size - offset;
}

bool image_read(const struct image *image, uint64_t offset, void *buffer, size_t size)
{
	if (!image_holds(image, offset, size))
		return false;
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(image->fd, (char *)buffer + done, size - done,
				    (off_t)(offset + done));

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return false;
		done += got;
	}
	return true;
}

static bool fill_chunks(struct image *image, uint64_t first, uint64_t end)
{
	uint64_t offset = first * CHUNK_BYTES;
	uint64_t span = (end - first) * CHUNK_BYTES;
	uint64_t size = span < image->size - offset ? span : image->size - offset;

	if (image->kept + span > MAX_KEPT_BYTES ||
	    mprotect(image->bytes + offset, span, PROT_READ | PROT_WRITE) ||
	    !image_read(image, offset, image->bytes + offset, size))
		return false;
	image->kept += span;
	for (uint64_t chunk = first; chunk < end; chunk++)
		image->present[chunk] = true;
	return true;
}

const void *image_bytes(struct image *image, uint64_t offset, uint64_t size)
{
	if (!image_holds(image, offset, size))
		return NULL;

	uint64_t end = chunks_for(offset + size);

	for (uint64_t chunk = offset / CHUNK_BYTES; chunk < end; chunk++) {
		uint64_t first = chunk;

		while (chunk < end && !image->present[chunk])
			chunk++;
		if (chunk > first && !fill_chunks(image, first, chunk))
			return NULL;
	}
	return image->bytes + offset;
}
