/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/branch.h"

/* All that knows x86-64. Registers are numbered as in branch.h. */

#define ARCH_REGISTER_COUNT 16
#define ARCH_RESULT_REGISTER 0 /* also holds a system call's number */
#define ARCH_STACK_POINTER 4
#define ARCH_FRAME_POINTER 5
#define ARCH_GOROUTINE_REGISTER 14
#define ARCH_WORD_BYTES 8
#define ARCH_LONGEST_INSTRUCTION 15

typedef uint16_t register_set;

#define REGISTER_BIT(number) ((register_set)(1U << (number))) /* empty for BRANCH_NO_REGISTER */
#define ARCH_CALLEE_SAVED ((register_set)0xf028)	      /* rbx, rbp, r12 to r15 */

/* The condition of `loop` and `jrcxz`, which the flags do not tell. */
#define ARCH_CONDITION_UNKNOWN 0xff

/* Borrowed bytes, and the address of the first. */
struct code_span {
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
};

static inline void code_span_advance(struct code_span *code, size_t bytes)
{
	code->bytes += bytes;
	code->size -= bytes;
	code->address += bytes;
}

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_INDIRECT_CALL,
	FLOW_JUMP, /* direct; see `condition` */
	FLOW_INDIRECT_JUMP,
	FLOW_RETURN,
	FLOW_STOP, /* traps, as ud2, hlt and int3 do */
	FLOW_FAR,  /* a far branch or iret, which cannot be followed */
};

/* What becomes of the stack pointer. A call counts as having returned. */
enum stack_effect {
	STACK_KEPT,
	STACK_ADJUSTED,	     /* += stack_change */
	STACK_FROM_REGISTER, /* = `source` + stack_change: a frame's end, or a switch of stacks */
	STACK_ALIGNED,	     /* rounded down */
	STACK_LOWERED,	     /* by a register, as alloca does */
	STACK_RAISED,	     /* by a register, as the unwinder does to reach a handler */
	STACK_LOADED,	     /* from memory, or changed in any other way */
};

/* The few operations through which values are followed. The rest only say what they write. */
enum value_operation {
	OPERATION_OTHER,
	OPERATION_NOP,	       /* endbr64 too */
	OPERATION_CONSTANT,    /* destination = immediate */
	OPERATION_COPY,	       /* destination = source, perhaps widened */
	OPERATION_SELECT,      /* destination = source or memory, or is kept */
	OPERATION_ADDRESS,     /* destination = the address of `memory` */
	OPERATION_LOAD,	       /* destination = memory, zero-extended */
	OPERATION_LOAD_SIGNED, /* destination = memory, sign-extended */
	OPERATION_STORE,       /* memory = source, or else immediate */
	OPERATION_ADD,	       /* destination += source, or else immediate */
	OPERATION_MASK,	       /* destination &= immediate */
	OPERATION_COMPARE,     /* destination, or else memory, with immediate */
	OPERATION_PUSH,	       /* source, or else memory or immediate */
	OPERATION_POP,	       /* into destination, or else memory */
	OPERATION_SYSTEM_CALL,
};

enum probe_handling {
	PROBE_EMULATED,	 /* by every kernel from 5.15 on */
	PROBE_STEPPED,	 /* out of line, which takes a second trap */
	PROBE_FORBIDDEN, /* some kernel refuses it or gets it wrong */
};

/* base + index * scale + displacement. A rip-relative operand is given as its absolute address. */
struct memory_operand {
	int64_t displacement;
	uint16_t size; /* in bytes; 0 where only the address is taken */
	uint8_t base;  /* BRANCH_NO_REGISTER if absent, like `index` */
	uint8_t index;
	uint8_t scale;
	bool present;
	bool read;
	bool written;
	bool thread_local;
};

struct instruction {
	uint64_t address;
	uint64_t target;	       /* of FLOW_CALL and FLOW_JUMP */
	struct branch_target indirect; /* of FLOW_INDIRECT_CALL and FLOW_INDIRECT_JUMP */
	struct memory_operand memory; /* the explicit one, so not the stack slot of a push or pop */
	int64_t immediate;
	const char *forbidden; /* for PROBE_FORBIDDEN, what it is: "a VEX or EVEX instruction" */
	enum flow flow;
	enum value_operation operation;
	enum probe_handling probe;
	enum stack_effect stack_effect;
	int32_t stack_change;
	register_set written;
	uint8_t length;
	uint8_t condition;   /* BRANCH_ALWAYS unless this is a conditional jump */
	uint8_t destination; /* BRANCH_NO_REGISTER if absent, like `source` */
	uint8_t source;
	bool slow;	    /* may take far more than a few cycles */
	bool only_computes; /* it is quick, and traps only if its operands in memory do */
	bool implausible;   /* no compiler emits it, so these bytes are probably data */
	bool pushes_return; /* it is a call, whatever a thunk makes of it */
};

/* Decodes the instruction at the start of `code`. False if it is invalid or cut short. */
bool arch_decode(struct code_span code, struct instruction *instruction);

/*
 * Steps through `code` from its start, quickly, and decodes the instruction that covers `address`.
 */
bool arch_decode_covering(struct code_span code, uint64_t address, struct instruction *instruction);

static inline uint64_t instruction_end(const struct instruction *instruction)
{
	return instruction->address + instruction->length;
}

/* The fixed address that the memory operand names, or 0. */
uint64_t arch_data_address(const struct instruction *instruction);

/* For the condition of a jump that the flags decide. */
uint8_t arch_opposite_condition(uint8_t condition);

/*
 * How many values, from 0 up, pass a comparison with `limit` and then a jump on `condition` that is
 * `taken` or not. 0 if that sets no unsigned upper bound.
 */
uint64_t arch_values_in_bound(uint8_t condition, bool taken, uint64_t limit);

/* If `code` starts with a PLT stub, gives the GOT slot that it jumps through. */
bool arch_read_plt_stub(struct code_span code, uint64_t *slot);

/*
 * If `code` starts with a retpoline or a return thunk, sets the `flow` and `indirect` of `meaning`
 * to those of the indirect jump or the return that it stands for.
 */
bool arch_read_thunk(struct code_span code, struct instruction *meaning);

/* Whether `code` starts by returning from a signal handler. */
bool arch_is_signal_return(struct code_span code);

/*
 * The scans look at bytes, not instructions. They miss nothing, but a candidate must be confirmed
 * by decoding. `at` is the address of a byte of the supposed instruction. A visitor that returns
 * nonzero ends the scan with that value.
 */
enum reference_kind {
	REFERENCE_CALL,
	REFERENCE_JUMP,
	REFERENCE_ADDRESS,  /* a rip-relative lea */
	REFERENCE_INDIRECT, /* a call or jump through a rip-relative slot, which is the `target` */
};

typedef int reference_visitor(void *context, enum reference_kind kind, uint64_t at,
			      uint64_t target);
typedef int candidate_visitor(void *context, uint64_t at);

/* How far a jump with an 8-bit displacement can be from its target. */
#define ARCH_SHORT_REACH 130

/* References with a 32-bit displacement to addresses in [low, high). */
int arch_scan_references(struct code_span code, uint64_t low, uint64_t high,
			 reference_visitor *visit, void *context);

/* Jumps with an 8-bit displacement to addresses in [low, high). */
int arch_scan_short_jumps(struct code_span code, uint64_t low, uint64_t high,
			  reference_visitor *visit, void *context);

/*
 * Moves, exchanges and pops into the stack pointer, and its loads with lea: all but those from the
 * frame pointer's or its own value. A pop is found only before a pop, a return or a jump.
 */
int arch_scan_stack_loads(struct code_span code, candidate_visitor *visit, void *context);
