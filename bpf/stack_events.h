/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/*
 * What the stack sampler shares with user/. A sample is a run of records in its CPU's ring buffer:
 * pages of stack and at most one chain, and last the head. Records that no head of the same time
 * follows belong to a sample that was lost.
 */

#ifndef __bpf__
#include <linux/types.h>
#endif

#define STACK_PAGE_BYTES 4096
#define MAX_STACK_PAGES 64
/* Where the top of the stack is not known, as in a coroutine. */
#define MAX_BLIND_STACK_PAGES 16
#define MAX_SIGNAL_STACK_PAGES 16
/* Where frame pointers lead to another stack, from this far under the first frame there. */
#define MAX_FAR_STACK_PAGES 2
#define FAR_FRAME_BYTES 1024
#define MAX_CHAIN_LINKS 500
#define MAX_REPLACED_RETURNS 64
#define SAMPLED_CODE_BYTES 256
#define SAMPLED_REGISTERS 17

enum stack_record_kind {
	STACK_RECORD_PAGE,
	STACK_RECORD_CHAIN,
	STACK_RECORD_HEAD,
};

struct stack_record {
	__u64 time_ns;
	__u32 kind;
	__u32 count; /* of a page's bytes, a chain's links, or a head's replaced returns */
};

struct stack_page {
	struct stack_record record;
	__u64 address;
	__u8 bytes[STACK_PAGE_BYTES];
};

/* What a frame pointer points at. The first link is at the sampled one. */
struct chain_link {
	__u64 next;
	__u64 return_address;
};

struct stack_chain {
	struct stack_record record;
	struct chain_link links[MAX_CHAIN_LINKS];
};

/* A return address in whose slot a uretprobe has put the trampoline's. */
struct replaced_return {
	__u64 slot;
	__u64 address;
};

struct stack_head {
	struct stack_record record;
	__u32 pid;
	__u32 tid;
	__u64 registers[SAMPLED_REGISTERS]; /* the user's, in DWARF's order */
	__u64 first_stack_pointer;	    /* the process's */
	__u64 trampoline;		    /* or 0 */
	/* An instruction that is being stepped out of line, and its copy; or 0. */
	__u64 stepped_address;
	__u64 stepped_copy;
	__u8 in_kernel;
	__u8 follows_breakpoint; /* it trapped, and the byte before the instruction is an int3 */
	__u16 code_bytes;
	__u32 unused;
	char thread_name[16];
	__u8 code[SAMPLED_CODE_BYTES];			       /* from the instruction on */
	struct replaced_return replaced[MAX_REPLACED_RETURNS]; /* innermost first */
};

_Static_assert(sizeof(struct stack_head) == 1496, "both sides must agree");

struct stack_losses {
	__u64 buffer_full;
	__u64 too_costly;
};
