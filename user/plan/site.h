/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch/branch.h"
#include "base/vec.h"
#include "bpf/branch_steps.h"
#include "symbols/object.h"

/* Where a call or jump goes. Both members are empty if that is known only when it runs. */
struct destination {
	/* In this file. With `import`, the file's own definition, which another may interpose. */
	uint64_t address;
	const char *import; /* the name, if it goes through the PLT or the GOT */
	bool ifunc;	    /* `address` is the resolver's */
};

static inline bool destination_is_known(const struct destination *destination)
{
	return destination->address || destination->import;
}

enum site_role {
	SITE_ENTRY,
	SITE_RETURN,
	/* A direct jump out of the function, with its frame gone. */
	SITE_TAIL_JUMP,
	/* A jump whose target, known only when it runs, may be inside the function or outside. */
	SITE_INDIRECT_JUMP,
	/* A direct jump back to the entry site, whose next hit is then not a call. */
	SITE_LOOP_BACK,
	/* Stands for a `ret` that is sure to follow, in one direction of a jump or in both. */
	SITE_EARLY_RETURN,
};

/*
 * One role of one probed instruction. An instruction with two roles has two sites. Addresses are
 * the file's own, as objdump shows them, and a range's `end` is exclusive.
 */
struct site {
	enum site_role role;
	bool emulated; /* the kernel need not single-step it */
	/* The site acts only when this holds. Entries use it to pass over Go's stack growth. */
	uint8_t condition;
	uint64_t address;
	uint64_t file_offset;

	/* SITE_ENTRY */
	uint64_t body_address; /* where callers arrive, before any slide */
	uint32_t stack_offset; /* bytes pushed since then; always 0 under a uretprobe */
	bool follows_access;   /* the slide passed a use of a pointer, which may wait for a page */

	/* SITE_EARLY_RETURN */
	struct epilogues epilogues;

	/* SITE_TAIL_JUMP: it lands on a planned function, directly or through the PLT. */
	bool target_is_planned;
	struct destination destination;

	/* SITE_INDIRECT_JUMP */
	struct branch_target target;
	bool may_loop; /* the entry is one of its labels; otherwise a jump there is a new call */
	struct address_range
		body[2]; /* the main part, which starts at the entry, and a cold part */
};

typedef VEC(struct site) site_list;

/* False if there are none. */
static inline bool sites_are_emulated(const site_list *sites)
{
	vec_for_each(site, sites)
		if (!site->emulated)
			return false;
	return sites->count;
}
