// SPDX-License-Identifier: MIT
#include "symbols/die.h"

#include <dwarf.h>
#include <errno.h>

#define MAX_NESTING 1024

bool die_constant(Dwarf_Die *die, int64_t *value)
{
	Dwarf_Attribute attribute;
	Dwarf_Word bits;

	if (!dwarf_attr(die, DW_AT_const_value, &attribute))
		return false;
	if (attribute.form == DW_FORM_sdata || attribute.form == DW_FORM_implicit_const)
		return !dwarf_formsdata(&attribute, value);
	if (dwarf_formudata(&attribute, &bits))
		return false;
	*value = (int64_t)bits;
	return true;
}

const char *die_text(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

const char *die_linkage_name(Dwarf_Die *die)
{
	return die_text(die, DW_AT_linkage_name) ?: die_text(die, DW_AT_MIPS_linkage_name);
}

int die_walk(Dwarf_Die *unit, die_visitor *visit, void *context)
{
	Dwarf_Die path[MAX_NESTING] = { *unit };
	size_t depth = 0;

	for (;;) {
		int descends = depth ? visit(context, &path[depth]) : true;
		int status;

		if (descends < 0)
			return descends;
		if (depth + 1 == MAX_NESTING)
			return -EBADMSG;
		/* From libdw, 1 means that there is no such entry. */
		status = descends ? dwarf_child(&path[depth], &path[depth + 1]) : 1;
		depth += !status;
		while (status > 0 && depth) {
			status = dwarf_siblingof(&path[depth], &path[depth]);
			depth -= status > 0;
		}
		if (status)
			return status < 0 ? -EBADMSG : 0;
	}
}
