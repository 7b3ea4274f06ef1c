/* SPDX-License-Identifier: MIT */
#pragma once

#include "kernel/stack_copier.h"
#include "record/stacks/frame_guides.h"
#include "record/stacks/stack_store.h"

struct unwound_frame {
	const struct code_file *file; /* NULL unless it has an object */
	uint64_t address;	      /* the file's, or else the process's */
	bool is_generated;
	bool is_return_address;
};

struct unwound_stack {
	struct unwound_frame frames[STACK_MAX_FRAMES]; /* innermost first */
	size_t count;
	bool is_whole;
};

void unwind_stack(struct frame_guides *guides, enum unwind_method method,
		  const struct address_space *space, const struct stack_copy *copy,
		  struct unwound_stack *stack);
