/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch/arch.h"
#include "symbols/eh_frame.h"

/* What the registers hold along one path through a function: enough for frames and jump tables. */

enum value_kind {
	VALUE_UNKNOWN,
	VALUE_CONSTANT,	    /* `number` */
	VALUE_STACK,	    /* `number` bytes below the return address */
	VALUE_INDEX,	    /* less than `count` */
	VALUE_OFFSET,	    /* one of the 32-bit entries at `table` */
	VALUE_OFFSET_LABEL, /* `number` plus such an entry */
	VALUE_POINTER,	    /* one of the 64-bit entries at `table` */
};

struct value {
	enum value_kind kind;
	uint32_t count; /* for a table, its entries; 0 if unknown */
	uint64_t number;
	uint64_t table;
};

/* The latest comparison with a constant, and once a jump has tested it, the bound that it set. */
struct comparison {
	struct memory_operand memory;
	uint64_t limit;
	uint32_t count;
	uint8_t number; /* the register, unless `memory` is present */
	bool pending;
};

struct values {
	int32_t depth; /* as in body.h */
	struct value registers[ARCH_REGISTER_COUNT];
	struct comparison comparison;
};

/* Knows only the depths that a rule of the unwind tables gives. */
struct values values_from_cfa(const struct cfa_rule *rule);

int32_t values_frame_depth(const struct values *values);

/* Runs one instruction. */
void values_step(struct values *values, const struct instruction *instruction);

/* Learns from the way that a conditional jump went. */
void values_branch(struct values *values, uint8_t condition, bool taken);

struct value values_jump_target(const struct values *values, const struct instruction *jump);
