/* SPDX-License-Identifier: MIT */
#pragma once

#include <nettle/sha2.h>
#include <sys/stat.h>

#define CHECKSUMS_REMEMBERED 32

/* A SHA-256 in lower-case hexadecimal. */
struct checksum {
	char text[2 * SHA256_DIGEST_SIZE + 1];
};

struct checksum checksum_finish(struct sha256_ctx *context);

struct remembered_checksum {
	struct stat file;
	struct checksum checksum;
};

/* Spares a run of captures from reading the same files. All zeroes is an empty one. */
struct checksum_memory {
	struct remembered_checksum files[CHECKSUMS_REMEMBERED];
	unsigned int added;
};

/* Of the whole of `fd`, which `file` describes. `memory` may be NULL. */
int checksum_recall(struct checksum_memory *memory, int fd, const struct stat *file,
		    struct checksum *checksum);
