/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/types.h>

#include "capture/stack_tally.h"

/* Samples in generated code, which wait until the runtime has named what ran at their time. */
struct generated_code {
	struct stack_tally *tally;
	VEC(struct generating_program *) programs;
	struct intmap location_by_name;
	size_t name_room_bytes;
	size_t waiting_words;
	size_t nameless_count;
	int64_t updated_ns;
};

/* A frame is a location, or this bit and an address in generated code. */
#define FRAME_IS_GENERATED (1ULL << 63)

struct generated_sample {
	pid_t pid;
	uint32_t thread;
	int64_t time_ns;
	const uint64_t *frames; /* innermost first */
	size_t frame_count;
};

void generated_code_init(struct generated_code *code, struct stack_tally *tally);
void generated_code_free(struct generated_code *code);

void generated_code_add(struct generated_code *code, const struct generated_sample *sample);
void generated_code_run(struct generated_code *code, int64_t now_ns);
void generated_code_end_program(struct generated_code *code, pid_t pid);

/* Counts every waiting sample, with the names that there are now, and warns of missing ones. */
void generated_code_settle(struct generated_code *code);
