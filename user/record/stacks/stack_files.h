/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/types.h>

#include "capture/stack_tally.h"
#include "symbols/eh_frame.h"

/* The files that sampled stacks run through. All zeroes is none. */
struct stack_files {
	VEC(struct sampled_file) files;
	VEC(struct sampled_root) roots;
};

/* Returns false without room. The first file is numbered 0. */
bool stack_files_add(struct stack_files *files, const struct object *object,
		     const struct eh_frame *frames, pid_t pid, size_t *number);
void stack_files_free(struct stack_files *files);

uint32_t stack_files_locate(struct stack_files *files, struct stack_tally *tally, size_t number,
			    uint64_t address);

/* Gives places to the locations that have none yet. Returns 0 or -ENOMEM. */
int stack_files_name(struct stack_files *files, struct stack_data *data);
