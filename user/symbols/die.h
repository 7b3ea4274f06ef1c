/* SPDX-License-Identifier: MIT */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

/* Reading DWARF's entries, which only a dwarf_job may do. */

#define die_for_each_child(child, parent)                                                \
	for (Dwarf_Die child, *more = dwarf_child(parent, &child) ? NULL : &child; more; \
	     more = dwarf_siblingof(&child, &child) ? NULL : &child)

static inline uint64_t die_number(Dwarf_Die *die, unsigned int name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) ? otherwise
										    : value;
}

static inline bool die_flag(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	bool value;

	return !dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &value) && value;
}

/* `target` may be `die`. */
static inline bool die_follow(Dwarf_Die *die, unsigned int name, Dwarf_Die *target)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

/* A negative constant comes in a signed form; the others are not to be extended. */
bool die_constant(Dwarf_Die *die, int64_t *value);

/* These two give NULL if it has none. */
const char *die_text(Dwarf_Die *die, unsigned int name);
const char *die_linkage_name(Dwarf_Die *die);

/* Returns whether to visit its children, or a negative errno to end the walk. */
typedef int die_visitor(void *context, Dwarf_Die *die);

/*
 * Visits all that is under `unit`, parents first, and returns 0 or a negative errno. What is nested
 * too deep to visit gives -EBADMSG.
 */
int die_walk(Dwarf_Die *unit, die_visitor *visit, void *context);
