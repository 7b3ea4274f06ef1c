// SPDX-License-Identifier: MIT
#include "symbols/inline_scan.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/intmap.h"
#include "base/vec.h"
#include "base/writing.h"
#include "symbols/demangle.h"
#include "symbols/die.h"
#include "symbols/names.h"

struct origin {
	Dwarf_Die die;
	uint64_t count;
};

struct scan {
	VEC(struct origin) origins;
	struct intmap index_by_die;
};

uint64_t inline_key(const char *name, bool has_linkage_name)
{
	return name_hash(name, strlen(name)) + has_linkage_name;
}

static int note_inlined_call(struct scan *scan, Dwarf_Die *call)
{
	struct origin origin = { .count = 1 };
	Dwarf_Attribute attribute;
	uint64_t index;

	if (!dwarf_formref_die(dwarf_attr(call, DW_AT_abstract_origin, &attribute), &origin.die))
		return -EBADMSG;
	if (scan->origins.items &&
	    intmap_get(&scan->index_by_die, (uintptr_t)origin.die.addr, &index)) {
		scan->origins.items[index].count++;
		return 0;
	}
	if (vec_push(&scan->origins, origin))
		return -ENOMEM;
	return intmap_put(&scan->index_by_die, (uintptr_t)origin.die.addr, scan->origins.count - 1);
}

static int visit_die(void *scan, Dwarf_Die *die)
{
	int status = dwarf_tag(die) == DW_TAG_inlined_subroutine ? note_inlined_call(scan, die) : 0;

	return status ?: true;
}

static int scan_units(struct scan *scan, Dwarf *dwarf)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;
	int status;

	while (!(status = dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL))) {
		if (type == DW_UT_skeleton)
			return -ENODATA;
		if (type != DW_UT_compile && type != DW_UT_partial)
			continue;
		status = die_walk(&die, visit_die, scan);
		if (status)
			return status;
	}
	return status < 0 ? -EBADMSG : 0;
}

static bool emit(int output, const char *name, bool has_linkage_name, uint64_t count)
{
	if (!name)
		return true;

	struct inline_record record = { inline_key(name, has_linkage_name), count };

	return !write_all(output, &record, sizeof(record));
}

static bool emit_origin(int output, struct origin *origin)
{
	const char *linkage_name = die_linkage_name(&origin->die);

	if (!linkage_name)
		return emit(output, die_text(&origin->die, DW_AT_name), false, origin->count);

	auto_free char *readable = demangle(linkage_name, DEMANGLE_NAME);
	/* A C function has a linkage name only if an asm label renames it, as inside glibc. */
	const char *plain = readable ?: die_text(&origin->die, DW_AT_name);

	if (plain && !strcmp(plain, linkage_name))
		plain = NULL;
	return emit(output, linkage_name, true, origin->count) &&
	       emit(output, plain, true, origin->count);
}

int inline_scan(Dwarf *dwarf, const void *unused, int output)
{
	struct scan scan = { 0 };
	int status = scan_units(&scan, dwarf);

	(void)unused;
	vec_for_each(origin, &scan.origins)
		if (!status && !emit_origin(output, origin))
			status = -EPIPE;
	vec_free(&scan.origins);
	intmap_free(&scan.index_by_die);
	return status;
}
