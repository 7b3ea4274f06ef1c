/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

/* 2^64 over the golden ratio. The high bits of a product with it are well mixed. */
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL

/* FNV-1a. */
#define HASH_START 0xcbf29ce484222325ULL

static inline uint64_t hash_byte(uint64_t hash, unsigned char byte)
{
	return (hash ^ byte) * 0x100000001b3ULL;
}

static inline uint64_t hash_text(const char *text)
{
	uint64_t hash = HASH_START;

	while (*text)
		hash = hash_byte(hash, (unsigned char)*text++);
	return hash;
}
