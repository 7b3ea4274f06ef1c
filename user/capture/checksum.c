// SPDX-License-Identifier: MIT
#include "capture/checksum.h"

#include <nettle/base16.h>
#include <stdbool.h>
#include <sys/param.h>
#include <time.h>

#include "base/cleanup.h"

#define BLOCK_BYTES (128UL * 1024)
/* A change within this time of the last may leave a coarse timestamp as it was. */
#define SETTLING_SECONDS 2

struct checksum checksum_finish(struct sha256_ctx *context)
{
	uint8_t digest[SHA256_DIGEST_SIZE];
	struct checksum checksum = { 0 };

	sha256_digest(context, sizeof(digest), digest);
	base16_encode_update(checksum.text, sizeof(digest), digest);
	return checksum;
}

/* Of the first `size` bytes, without moving the offset. */
static int checksum_file(int fd, uint64_t size, struct checksum *checksum)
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

static bool is_unchanged(const struct stat *then, const struct stat *now)
{
	return then->st_dev == now->st_dev && then->st_ino == now->st_ino &&
	       then->st_size == now->st_size && then->st_ctim.tv_sec == now->st_ctim.tv_sec &&
	       then->st_ctim.tv_nsec == now->st_ctim.tv_nsec;
}

int checksum_recall(struct checksum_memory *memory, int fd, const struct stat *file,
		    struct checksum *checksum)
{
	bool has_settled = time(NULL) - file->st_ctim.tv_sec > SETTLING_SECONDS;
	struct remembered_checksum *oldest;
	int status;

	for (int i = 0; memory && i < CHECKSUMS_REMEMBERED; i++) {
		if (is_unchanged(&memory->files[i].file, file)) {
			*checksum = memory->files[i].checksum;
			return 0;
		}
	}
	status = checksum_file(fd, file->st_size, checksum);
	if (status || !memory || !has_settled)
		return status;
	oldest = &memory->files[memory->added++ % CHECKSUMS_REMEMBERED];
	*oldest = (struct remembered_checksum){ *file, *checksum };
	return 0;
}
