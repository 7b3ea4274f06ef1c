// SPDX-License-Identifier: MIT
#include "export/protobuf.h"

#include <string.h>

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_COUNTED = 2,
};

static void put_varint(struct message *message, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		message->failed |= vec_push(&message->bytes, (uint8_t)(value | 0x80)) != 0;
	message->failed |= vec_push(&message->bytes, (uint8_t)value) != 0;
}

void message_number(struct message *message, unsigned int field, uint64_t value)
{
	put_varint(message, field << 3 | WIRE_VARINT);
	put_varint(message, value);
}

void message_numbers(struct message *message, unsigned int field, const uint64_t *values,
		     size_t count)
{
	struct message packed = { 0 };

	for (size_t i = 0; i < count; i++)
		put_varint(&packed, values[i]);
	message_embed(message, field, &packed);
}

void message_bytes(struct message *message, unsigned int field, const void *bytes, size_t size)
{
	put_varint(message, field << 3 | WIRE_COUNTED);
	put_varint(message, size);
	message->failed |= vec_reserve(&message->bytes, message->bytes.count + size) != 0;
	if (message->failed || !size)
		return;
	memcpy(message->bytes.items + message->bytes.count, bytes, size);
	message->bytes.count += size;
}

void message_embed(struct message *message, unsigned int field, struct message *inner)
{
	message->failed |= inner->failed;
	message_bytes(message, field, inner->bytes.items, inner->bytes.count);
	message_free(inner);
}

void message_free(struct message *message)
{
	vec_free(&message->bytes);
}
