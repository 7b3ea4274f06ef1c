/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Writes the least ELF file that holds some code and names its functions. */

#define MADE_CODE_ADDRESS 0x1000
#define MADE_LIBRARY_NAME "libmade.so.1"

struct made_function {
	const char *name;
	uint64_t offset; /* in the code */
	uint64_t size;
};

/* Returns its path, as scratch_write() does. */
const char *made_library(const uint8_t *code, size_t code_bytes,
			 const struct made_function *functions, size_t count);
