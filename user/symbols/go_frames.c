// SPDX-License-Identifier: MIT
#include "symbols/go_frames.h"

#include <string.h>

#include "arch/arch.h"
#include "base/sorted.h"
#include "symbols/tables.h"

#define MAX_DEPTH_TABLE_BYTES (1 << 20)

/* The table is pairs of a change in depth, in zigzag form, and the bytes of code that it lasts. */
static int64_t depth_at(const struct object *object, const struct go_function *function,
			uint64_t address)
{
	struct cursor pairs = cursor_at_address(object, function->depths, MAX_DEPTH_TABLE_BYTES);
	uint64_t depth = -1, end = function->address;

	while (end <= address && !pairs.failed) {
		uint64_t change = cursor_uleb(&pairs);

		depth += change >> 1 ^ -(change & 1);
		end += cursor_uleb(&pairs);
	}
	return pairs.failed || depth > INT32_MAX ? -1 : (int64_t)depth;
}

/* The table's mark stops the runtime's own tracebacks, which suits all but these two. */
static bool is_outermost(const struct go_function *function)
{
	if (!strcmp(function->name, "runtime.sigtramp"))
		return false;
	/* It leaves the goroutine for good, and starts the scheduler on an empty stack. */
	return function->is_outermost || !strcmp(function->name, "runtime.mcall");
}

bool go_frame_row(const struct object *object, const go_function_list *functions, uint64_t address,
		  struct frame_row *row)
{
	const struct go_function *function =
		sorted_floor(functions->items, functions->count, address, address);

	if (!function || address - function->address >= function->size)
		return false;

	int64_t depth = depth_at(object, function, address);

	*row = (struct frame_row){ .base = CFA_SP, .offset = depth + ARCH_WORD_BYTES };
	row->registers[CFA_PC] = (struct register_rule){
		.kind = is_outermost(function) ? RULE_UNDEFINED : RULE_AT_OFFSET,
		.value = -ARCH_WORD_BYTES,
	};
	/* A function with a frame keeps its caller's frame pointer at the top of it. */
	if (depth > 0 || function->switches_stacks)
		row->registers[CFA_FP] = (struct register_rule){ .kind = RULE_AT_OFFSET,
								 .value = -2 * ARCH_WORD_BYTES };
	/* It may have left its frame on another stack, which only its frame pointer still shows. */
	if (function->switches_stacks) {
		row->base = CFA_FP;
		row->offset = 2L * ARCH_WORD_BYTES;
		row->skips_caller = depth <= 0;
	} else if (depth < 0) {
		row->cfa.kind = RULE_UNKNOWN;
	}
	return true;
}
