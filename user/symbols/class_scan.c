// SPDX-License-Identifier: MIT
/* What DWARF leaves to be worked out about a struct or class. */
#include <dwarf.h>
#include <string.h>

#include "symbols/signature_scan.h"

#define MAX_NAMESPACE_NESTING 16

struct definition_search {
	const char *name;
	Dwarf_Die found;
	bool is_found;
	bool is_disputed;
};

static bool refers_to(Dwarf_Die *parameter, Dwarf_Die *class)
{
	const char *name;
	Dwarf_Die type;

	if (!die_follow(parameter, DW_AT_type, &type) || dwarf_peel_type(&type, &type) ||
	    (dwarf_tag(&type) != DW_TAG_reference_type &&
	     dwarf_tag(&type) != DW_TAG_rvalue_reference_type) ||
	    !die_follow(&type, DW_AT_type, &type) || dwarf_peel_type(&type, &type))
		return false;
	name = dwarf_diename(&type);
	return name && !strcmp(name, dwarf_diename(class));
}

/* Or moves. A constructor's name lacks the template arguments that its class's has. */
static bool is_copy_constructor(Dwarf_Die *method, const char *name, Dwarf_Die *class)
{
	const char *class_name = dwarf_diename(class);
	size_t parameters = 0;
	bool takes_class = false;

	if (!class_name || strlen(name) != strcspn(class_name, "<") ||
	    strncmp(name, class_name, strlen(name)) != 0)
		return false;
	die_for_each_child(child, method) {
		if (dwarf_tag(&child) != DW_TAG_formal_parameter ||
		    die_flag(&child, DW_AT_artificial))
			continue;
		parameters++;
		takes_class = refers_to(&child, class);
	}
	return parameters == 1 && takes_class;
}

/* gcc does not say, so it is told from the special members. */
static enum copying copying_by_members(Dwarf_Die *class)
{
	bool has_deleted = false, has_defaulted = false;

	die_for_each_child(child, class) {
		const char *name = dwarf_diename(&child);

		if (die_number(&child, DW_AT_virtuality, DW_VIRTUALITY_none))
			return COPYING_BY_CODE;
		if (dwarf_tag(&child) != DW_TAG_subprogram || !name ||
		    die_flag(&child, DW_AT_artificial) ||
		    (*name != '~' && !is_copy_constructor(&child, name, class)))
			continue;
		if (die_flag(&child, DW_AT_deleted))
			has_deleted = true;
		else if (die_number(&child, DW_AT_defaulted, 0) != DW_DEFAULTED_in_class)
			return COPYING_BY_CODE;
		else
			has_defaulted |= *name != '~';
	}
	return has_deleted && !has_defaulted ? COPYING_UNKNOWN : COPYING_TRIVIAL;
}

enum copying scan_copying(Dwarf_Die *class)
{
	switch (die_number(class, DW_AT_calling_convention, 0)) {
	case DW_CC_pass_by_value:
		return COPYING_TRIVIAL;
	case DW_CC_pass_by_reference:
		return COPYING_BY_CODE;
	default:
		return copying_by_members(class);
	}
}

static bool is_same_definition(Dwarf_Die *a, Dwarf_Die *b)
{
	return dwarf_bytesize(a) == dwarf_bytesize(b) &&
	       die_number(a, DW_AT_decl_line, 0) == die_number(b, DW_AT_decl_line, 0);
}

static void search_definitions(struct definition_search *search, Dwarf_Die *scope, int nesting)
{
	die_for_each_child(child, scope) {
		int tag = dwarf_tag(&child);
		const char *name;

		if (tag == DW_TAG_namespace && nesting < MAX_NAMESPACE_NESTING)
			search_definitions(search, &child, nesting + 1);
		if (tag != DW_TAG_structure_type && tag != DW_TAG_class_type &&
		    tag != DW_TAG_union_type)
			continue;
		name = dwarf_diename(&child);
		if (!name || strcmp(name, search->name) != 0 ||
		    dwarf_hasattr(&child, DW_AT_declaration))
			continue;
		search->is_disputed |=
			search->is_found && !is_same_definition(&search->found, &child);
		search->found = child;
		search->is_found = true;
	}
}

bool scan_definition(Dwarf *dwarf, Dwarf_Die *die)
{
	struct definition_search search = { .name = dwarf_diename(die) };
	Dwarf_CU *unit = NULL;
	Dwarf_Die root;

	while (search.name && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL))
		search_definitions(&search, &root, 0);
	if (!search.is_found || search.is_disputed)
		return false;
	*die = search.found;
	return true;
}
