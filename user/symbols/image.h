/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * A private copy of a file, filled in as it is asked for. Unlike a mapping of the file, bytes that
 * have been handed out can neither change after they were checked nor vanish.
 */
struct image;

/* Borrows `fd`. NULL when memory runs out. */
struct image *image_create(int fd, uint64_t size);
void image_free(struct image *image);

bool image_holds(const struct image *image, uint64_t offset, uint64_t size);

/* NULL if the range is outside the file, cannot be read or would exceed MAX_KEPT_BYTES. */
const void *image_bytes(struct image *image, uint64_t offset, uint64_t size);

/* Keeps nothing. */
bool image_read(const struct image *image, uint64_t offset, void *buffer, size_t size);
