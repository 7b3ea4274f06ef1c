/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* The watcher's stderr, paced so that months of windows cannot flood a journal. */

#define MESSAGE_KINDS 256

enum pace {
	PACE_ROUTINE, /* what each window says as it starts and ends, which scripts read */
	PACE_TROUBLE,
	PACE_NOTICE, /* what would be as true of every window */
};

/* Messages that differ only in their numbers are of one kind. */
struct message_kind {
	uint64_t hash;
	int64_t rested_ns; /* when it will have its whole burst again */
	uint64_t held_back;
};

/* All zeroes is a fresh one. */
struct messages {
	struct message_kind kinds[MESSAGE_KINDS];
	struct message_kind all;
};

PRINTF_LIKE(3, 4)
void messages_say(struct messages *messages, enum pace pace, const char *format, ...);

/* Passes on a line that a window's process wrote to its stderr. */
void messages_relay(struct messages *messages, const char *line);
