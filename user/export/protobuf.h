/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

/* An encoded message. All zeroes is an empty one; a lack of memory is kept in `failed`. */
struct message {
	VEC(uint8_t) bytes;
	bool failed;
};

void message_number(struct message *message, unsigned int field, uint64_t value);
void message_numbers(struct message *message, unsigned int field, const uint64_t *values,
		     size_t count);
void message_bytes(struct message *message, unsigned int field, const void *bytes, size_t size);

/* Frees `inner`. */
void message_embed(struct message *message, unsigned int field, struct message *inner);

void message_free(struct message *message);
