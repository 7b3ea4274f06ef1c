// SPDX-License-Identifier: MIT
/* Finds the wanted functions in DWARF, and their parameters. */
#include "symbols/signature_scan.h"

#include <dwarf.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/writing.h"

#define MAX_SCOPE_NESTING 64
#define MAX_ORIGIN_STEPS 8

typedef VEC(Dwarf_Die) die_list;

struct search {
	struct signature_scan scan;
	struct intmap is_pending; /* by address */
	Dwarf_Die unit;
};

/* The entry as the source has it, of which an optimised copy holds only the differences. */
static Dwarf_Die origin_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;

	for (int i = 0; i < MAX_ORIGIN_STEPS; i++)
		if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &die))
			break;
	return die;
}

static int list_parameters(Dwarf_Die *owner, die_list *parameters, bool with_packs)
{
	die_for_each_child(child, owner) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_formal_parameter && vec_push(parameters, child))
			return -ENOMEM;
		if (tag == DW_TAG_GNU_formal_parameter_pack && with_packs &&
		    list_parameters(&child, parameters, false))
			return -ENOMEM;
	}
	return 0;
}

static Dwarf_Die *instance_of(const Dwarf_Die *declared, const die_list *instances)
{
	vec_for_each(instance, instances)
		if (origin_of(*instance).addr == declared->addr)
			return instance;
	return NULL;
}

static void add_parameter(struct signature_scan *scan, Dwarf_Die *function, Dwarf_Die *declared,
			  Dwarf_Die *instance, struct signature *signature)
{
	const char *name = dwarf_diename(declared);
	struct parameter parameter = { .name = scan_name(scan, name) };

	/* Go lists its results among the parameters. */
	if (die_flag(declared, DW_AT_variable_parameter)) {
		signature->result = signature->result ?: scan_type_of(scan, declared, true);
		return;
	}
	/* gcc declares the hidden parameters of all variants of a constructor or destructor. */
	if (!instance && die_flag(declared, DW_AT_artificial) && name &&
	    text_starts_with(name, "__"))
		return;
	parameter.type = scan_type_of(scan, declared, scan_wants(scan, name));
	if (instance)
		scan_location(function, instance, signature->address,
			      scan->found.types.items[parameter.type].size, &parameter);
	if (vec_push(&scan->found.parameters, parameter))
		scan->status = -ENOMEM;
	signature->parameter_count++;
}

static enum source_language language_of(Dwarf_Die *unit)
{
	enum {
		C_PLUS_PLUS_17 = 0x2a,
		C_PLUS_PLUS_20,
		C17
	};

	switch (dwarf_srclang(unit)) {
	case DW_LANG_C:
	case DW_LANG_C89:
	case DW_LANG_C99:
	case DW_LANG_C11:
	case C17:
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
	case C_PLUS_PLUS_17:
	case C_PLUS_PLUS_20:
		return LANGUAGE_C_FAMILY;
	case DW_LANG_Go:
		return LANGUAGE_GO;
	default:
		return LANGUAGE_OTHER;
	}
}

static const char *producer_of(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute)) ?: "";
}

/* gcc lists its options after its name. */
static bool is_untracked(const char *producer)
{
	return strstr(producer, " -fno-var-tracking ") ||
	       text_ends_with(producer, " -fno-var-tracking");
}

static void add_function(struct search *search, Dwarf_Die *function, uint64_t address)
{
	struct signature_scan *scan = &search->scan;
	auto_vec die_list declared = { 0 };
	auto_vec die_list instances = { 0 };
	const char *producer = producer_of(&search->unit);
	Dwarf_Die origin = origin_of(*function);
	struct signature signature = {
		.address = address,
		.first_parameter = scan->found.parameters.count,
		.result = scan_type_of(scan, function, true),
		.language = language_of(&search->unit),
		.by_gcc = text_starts_with(producer, "GNU "),
		.is_untracked = is_untracked(producer),
		.is_external = die_flag(function, DW_AT_external),
		.has_own_convention = die_number(function, DW_AT_calling_convention,
						 DW_CC_normal) != DW_CC_normal,
	};
	/* Go's origins leave out parameters without a name, and it makes no clones. */
	bool is_go = signature.language == LANGUAGE_GO;

	if (list_parameters(is_go ? function : &origin, &declared, true) ||
	    list_parameters(function, &instances, true))
		scan->status = -ENOMEM;
	vec_for_each(parameter, &declared)
		add_parameter(scan, function, parameter,
			      is_go ? parameter : instance_of(parameter, &instances), &signature);
	if (vec_push(&scan->found.functions, signature))
		scan->status = -ENOMEM;
}

static void consider_function(struct search *search, Dwarf_Die *function)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;) {
		uint64_t is_pending = false;

		if (!intmap_get(&search->is_pending, start, &is_pending) || !is_pending)
			continue;
		if (intmap_put(&search->is_pending, start, false))
			search->scan.status = -ENOMEM;
		add_function(search, function, start);
	}
}

static void search_scope(struct search *search, Dwarf_Die *scope, int nesting)
{
	die_for_each_child(child, scope) {
		if (search->scan.status)
			return;
		if (dwarf_tag(&child) == DW_TAG_subprogram)
			consider_function(search, &child);
		if (nesting < MAX_SCOPE_NESTING && dwarf_haschildren(&child) > 0 &&
		    dwarf_tag(&child) != DW_TAG_inlined_subroutine)
			search_scope(search, &child, nesting + 1);
	}
}

static bool has_wanted_code(struct search *search)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(&search->unit, at, &base, &start, &end)) > 0;)
		vec_for_each(address, &search->scan.wishes->addresses)
			if (*address >= start && *address < end)
				return true;
	return false;
}

static int search_units(struct search *search)
{
	const struct signature_scan *scan = &search->scan;
	Dwarf_CU *unit = NULL;
	uint8_t type;
	int ended;

	while (!scan->status && scan->found.functions.count < scan->wishes->addresses.count) {
		ended = dwarf_get_units(scan->dwarf, unit, &unit, NULL, &type, &search->unit, NULL);
		if (ended)
			return ended < 0 ? -EBADMSG : 0;
		if (type == DW_UT_skeleton && has_wanted_code(search))
			return -ENODATA;
		if (type == DW_UT_compile && has_wanted_code(search))
			search_scope(search, &search->unit, 0);
	}
	return scan->status;
}

#define SEND(table, output, all)                                    \
	(!write_all(output, &(all)->table.count, sizeof(size_t)) && \
	 !write_all(output, (all)->table.items, (all)->table.count * sizeof(*(all)->table.items)))

int signature_scan(Dwarf *dwarf, const void *wishes, int output)
{
	struct search search = { .scan = { .dwarf = dwarf, .wishes = wishes } };
	struct signatures *found = &search.scan.found;
	int status = vec_push(&found->text, '\0') ?: vec_push(&found->types, (struct type){ 0 });

	vec_for_each(address, &search.scan.wishes->addresses)
		status = status ?: intmap_put(&search.is_pending, *address, true);
	status = status ?: search_units(&search);
	if (!status && !FOR_EACH_SIGNATURE_TABLE(SEND, output, found))
		status = -EPIPE;
	signatures_free(found);
	intmap_free(&search.scan.type_by_die);
	intmap_free(&search.is_pending);
	return status;
}
