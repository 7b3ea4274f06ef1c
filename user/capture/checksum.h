/* SPDX-License-Identifier: MIT */
#pragma once

#include <nettle/sha2.h>

/* A SHA-256 in lower-case hexadecimal. */
struct checksum {
	char text[2 * SHA256_DIGEST_SIZE + 1];
};

struct checksum checksum_finish(struct sha256_ctx *context);

/* Of the first `size` bytes, without moving the offset. Returns 0 or a negative errno. */
int checksum_file(int fd, uint64_t size, struct checksum *checksum);
