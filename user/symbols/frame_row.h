/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch/abi.h"

/* How to get from a frame's registers to its caller's. Registers have DWARF's numbers. */

enum register_rule_kind {
	RULE_SAME,
	RULE_UNDEFINED,
	RULE_UNKNOWN,
	RULE_AT_OFFSET, /* from the canonical frame address (CFA) */
	RULE_IS_OFFSET,
	RULE_IN_REGISTER,
	RULE_AT_EXPRESSION,
	RULE_IS_EXPRESSION,
};

struct register_rule {
	const uint8_t *expression; /* lives as long as the object */
	int32_t value;		   /* the offset, the register, or the expression's size */
	uint8_t kind;
};

struct frame_row {
	/* The CFA is `base` + `offset`, unless `cfa` is other than RULE_SAME. */
	uint64_t base;
	int64_t offset;
	struct register_rule cfa;
	struct register_rule registers[CFA_REGISTERS];
	bool is_signal_frame;
	bool skips_caller; /* it leads to the caller's caller */
};

struct frame_registers {
	uint64_t values[CFA_REGISTERS];
	uint32_t known; /* a bit for each */
};

struct stack_reader {
	bool (*read)(const void *context, uint64_t address, uint64_t *word);
	const void *context;
};

static inline bool frame_row_is_outermost(const struct frame_row *row)
{
	return row->registers[CFA_PC].kind == RULE_UNDEFINED;
}

bool frame_row_cfa(const struct frame_row *row, const struct frame_registers *frame,
		   struct stack_reader stack, uint64_t *cfa);

/* False unless the caller's stack pointer and instruction pointer are found. */
bool frame_row_apply(const struct frame_row *row, const struct frame_registers *frame,
		     struct stack_reader stack, struct frame_registers *caller);
