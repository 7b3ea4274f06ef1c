/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

#include "capture/format.h"

/* The section `edges`. Every number here is part of docs/capture-format.md. */

enum branch_kind {
	BRANCH_CONDITIONAL,
	BRANCH_JUMP,
	BRANCH_INDIRECT_JUMP,
	BRANCH_CALL,
	BRANCH_INDIRECT_CALL,
	BRANCH_RETURN,
	BRANCH_OTHER, /* its instruction could not be read, as in generated code */
	BRANCH_KINDS,
};

/* Why a call may have taken edges that are not in its set. */
enum path_flag {
	PATH_HAS_GAP = 1 << 0,	     /* branches were lost or unwatched during it */
	PATH_UNKNOWN_SITE = 1 << 1,  /* its code has a branch that cannot be watched */
	PATH_NOT_MATCHED = 1 << 2,   /* no part of the trace is surely its own; the set is empty */
	PATH_NOT_KEPT = 1 << 3,	     /* for lack of room; the set is empty */
	PATH_CHANGED_THREAD = 1 << 4 /* the set is empty */
};

/* Strings are offsets into the file's last part, where 0 is the empty one. */
struct stored_place {
	uint64_t address;
	uint32_t file;
	uint32_t symbol;
	uint32_t symbol_offset;
	uint32_t source;
	uint32_t line;
	uint32_t unused;
};

struct stored_edge {
	struct stored_place from;
	struct stored_place to;
	uint64_t count;
	uint64_t calls;
	int64_t first_seen_ns;
	uint32_t kind;
	uint32_t unused;
};

struct stored_site {
	struct stored_place at;
	struct stored_place target;
	uint64_t taken;
	uint64_t not_taken;
	uint32_t kind;
	uint32_t unknown;
};

/* In order of tid, start and end. Its set is `id_count` of the ids, from number `first_id` on. */
struct stored_path {
	int64_t start_ns;
	int64_t end_ns;
	uint32_t tid;
	uint32_t flags;
	uint32_t first_id;
	uint32_t id_count;
};

_Static_assert(sizeof(struct stored_edge) == 96 && sizeof(struct stored_site) == 88 &&
		       sizeof(struct stored_path) == 32,
	       "the layout is that of the file");
