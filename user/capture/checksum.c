// SPDX-License-Identifier: MIT
#include "capture/checksum.h"

#include <nettle/base16.h>
#include <sys/param.h>

#include "base/cleanup.h"

#define BLOCK_BYTES (128UL * 1024)

struct checksum checksum_finish(struct sha256_ctx *context)
{
	uint8_t digest[SHA256_DIGEST_SIZE];
	struct checksum checksum = { 0 };

	sha256_digest(context, sizeof(digest), digest);
	base16_encode_update(checksum.text, sizeof(digest), digest);
	return checksum;
}

int checksum_file(int fd, uint64_t size, struct checksum *checksum)
{
	auto_free uint8_t *block = malloc(BLOCK_BYTES);
	struct sha256_ctx context;

	if (!block)
		return -ENOMEM;
	sha256_init(&context);
	for (uint64_t offset = 0; offset < size;) {
		ssize_t got = pread(fd, block, MIN(BLOCK_BYTES, size - offset), (off_t)offset);

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return got ? -errno : -ENODATA;
		sha256_update(&context, got, block);
		offset += got;
	}
	*checksum = checksum_finish(&context);
	return 0;
}
