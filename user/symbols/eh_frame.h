/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/abi.h"
#include "base/error.h"
#include "base/vec.h"
#include "symbols/frame_row.h"
#include "symbols/object.h"

/* A file's unwind tables. Results live until eh_frame_free(). */
struct eh_frame;

/* Describes one function, or one cold part, or a whole PLT. */
struct fde {
	uint64_t start;
	uint64_t end;
	uint64_t lsda;	   /* its address, or 0 */
	uint32_t position; /* in .eh_frame */
	bool signal_frame;
};

/* The canonical frame address, just before an instruction runs, is `base` + `offset`. */
struct cfa_rule {
	bool is_expression; /* then `base` and `offset` mean nothing */
	unsigned int base;
	int64_t offset;
	bool return_undefined; /* an outermost frame, such as _start or clone's child */
	/* The return address is not just under the CFA: it is in a register, or undefined. */
	bool return_moved;
};

/* A range of calls, and where an exception that leaves one of them lands. */
struct call_site {
	uint64_t start;
	uint64_t end;
	uint64_t landing_pad; /* 0: the exception passes through */
	bool catches;	      /* has a handler or an exception specification, not only cleanups */
};

typedef VEC(struct call_site) call_site_list;

/* A file with no tables gives an empty set. */
int eh_frame_load(const struct object *object, struct eh_frame **frames, struct error *err);
void eh_frame_free(struct eh_frame *frames);

/* By address. */
const struct fde *eh_frame_all(const struct eh_frame *frames, size_t *count);
const struct fde *eh_frame_find(const struct eh_frame *frames, uint64_t address);

/* Both are false if no FDE covers the address or its program is not understood. */
bool eh_frame_row(const struct eh_frame *frames, uint64_t address, struct frame_row *row);
bool eh_frame_cfa(const struct eh_frame *frames, uint64_t address, struct cfa_rule *rule);

/* Whether the return address is on top of the stack, as it is just after a call. */
static inline bool cfa_is_as_at_entry(const struct cfa_rule *rule)
{
	return !rule->is_expression && !rule->return_moved && rule->base == CFA_SP &&
	       rule->offset == ARCH_RETURN_ADDRESS_BYTES;
}

/*
 * Appends the call sites of the FDE's LSDA, if it has one. C++ ends the program when an exception
 * leaves a call that an LSDA omits. Returns 0, -EBADMSG or -ENOMEM.
 */
int lsda_call_sites(const struct object *object, const struct fde *fde, call_site_list *sites);
