// SPDX-License-Identifier: MIT
/* Copies from DWARF the types that expressions can reach. */
#include <dwarf.h>
#include <string.h>

#include "arch/arch.h"
#include "symbols/bounds.h"
#include "symbols/signature_scan.h"

#define MAX_DIMENSIONS 16
#define MAX_ALIASES 64

typedef VEC(struct field) field_list;

bool scan_wants(const struct signature_scan *scan, const char *name)
{
	vec_for_each(wanted, &scan->wishes->names)
		if (name && !strcmp(*wanted, name))
			return true;
	return false;
}

uint32_t scan_name(struct signature_scan *scan, const char *name)
{
	size_t offset = scan->found.text.count, length = name ? strnlen(name, MAX_NAME_BYTES) : 0;

	if (!length)
		return 0;
	if (offset > MAX_TABLE_BYTES || vec_reserve(&scan->found.text, offset + length + 1)) {
		scan->status = -ENOMEM;
		return 0;
	}
	memcpy(scan->found.text.items + offset, name, length);
	scan->found.text.items[offset + length] = '\0';
	scan->found.text.count += length + 1;
	return offset;
}

static uint32_t add_type(struct signature_scan *scan, struct type type)
{
	if (scan->found.types.count == MAX_DWARF_TYPES)
		scan->status = -E2BIG;
	else if (vec_push(&scan->found.types, type))
		scan->status = -ENOMEM;
	return scan->status ? 0 : scan->found.types.count - 1;
}

static struct type type_at(const struct signature_scan *scan, uint32_t index)
{
	return scan->found.types.items[index];
}

static void read_base_type(Dwarf_Die *die, struct type *type)
{
	uint64_t encoding = die_number(die, DW_AT_encoding, 0);
	const char *name = dwarf_diename(die);

	type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	if (type->is_signed || encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
	    encoding == DW_ATE_boolean || encoding == DW_ATE_UTF || encoding == DW_ATE_address)
		type->kind = TYPE_INTEGER;
	else if (encoding == DW_ATE_complex_float)
		type->kind = TYPE_COMPLEX;
	else if (encoding == DW_ATE_float)
		/* A __float128 is as large as a long double, but is passed as a vector. */
		type->kind = name && strstr(name, "128") ? TYPE_VECTOR : TYPE_FLOAT;
}

static void read_enumeration(struct signature_scan *scan, Dwarf_Die *die, struct type *type)
{
	struct type underlying = type_at(scan, scan_type_of(scan, die, false));

	type->kind = TYPE_INTEGER;
	type->size = type->size ?: underlying.size;
	type->is_signed = underlying.is_signed;
	die_for_each_child(child, die) {
		struct enumerator enumerator;

		if (!die_constant(&child, &enumerator.value))
			continue;
		type->is_signed |= underlying.kind == TYPE_VOID && enumerator.value < 0;
		if (!scan_wants(scan, dwarf_diename(&child)))
			continue;
		enumerator.name = scan_name(scan, dwarf_diename(&child));
		if (vec_push(&scan->found.enumerators, enumerator))
			scan->status = -ENOMEM;
	}
}

static void read_array(struct signature_scan *scan, Dwarf_Die *die, bool follow, struct type *type)
{
	uint32_t item = scan_type_of(scan, die, follow);
	uint64_t lengths[MAX_DIMENSIONS];
	size_t count = 0;

	die_for_each_child(child, die)
		if (dwarf_tag(&child) == DW_TAG_subrange_type && count < MAX_DIMENSIONS)
			lengths[count++] = die_number(
				&child, DW_AT_count, die_number(&child, DW_AT_upper_bound, -1) + 1);
	while (count--) {
		*type = (struct type){ TYPE_ARRAY,
				       .size = type_at(scan, item).size * lengths[count],
				       .target = item };
		if (count)
			item = add_type(scan, *type);
	}
	if (die_flag(die, DW_AT_GNU_vector))
		type->kind = TYPE_VECTOR;
}

static bool read_byte_offset(Dwarf_Die *die, uint64_t *offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;

	*offset = 0;
	if (!dwarf_attr(die, DW_AT_data_member_location, &attribute))
		return true;
	/* libdw gives a plain number in this form too. */
	if (dwarf_getlocation(&attribute, &operations, &count) || count != 1 ||
	    operations->atom != DW_OP_plus_uconst)
		return false;
	*offset = operations->number;
	return true;
}

static struct field read_field(struct signature_scan *scan, Dwarf_Die *die, bool follow)
{
	bool is_base = dwarf_tag(die) == DW_TAG_inheritance;
	const char *name = is_base ? NULL : dwarf_diename(die);
	struct field field = {
		.kind = is_base ? FIELD_BASE : FIELD_DATA,
		.name = scan_name(scan, name),
		.type = scan_type_of(scan, die, follow && (!name || scan_wants(scan, name))),
		.bit_size = die_number(die, DW_AT_bit_size, 0),
	};
	Dwarf_Attribute attribute;
	Dwarf_Sword from_top;
	uint64_t bytes;

	if (!read_byte_offset(die, &bytes))
		field.kind = FIELD_VIRTUAL_BASE;
	field.bit_offset = bytes * 8 + die_number(die, DW_AT_data_bit_offset, 0);
	/* Before DWARF 4, and in some compilers since, bits count from the unit's top. */
	if (!dwarf_formsdata(dwarf_attr(die, DW_AT_bit_offset, &attribute), &from_top))
		field.bit_offset +=
			die_number(die, DW_AT_byte_size, type_at(scan, field.type).size) * 8 -
			from_top - field.bit_size;
	return field;
}

static void read_struct(struct signature_scan *scan, Dwarf_Die *die, bool follow, struct type *type)
{
	auto_vec field_list fields = { 0 };

	type->kind = TYPE_STRUCT;
	type->copying = scan_copying(die);
	die_for_each_child(child, die) {
		int tag = dwarf_tag(&child);
		uint32_t alignment = die_number(&child, DW_AT_alignment, 0);

		if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
		    die_flag(&child, DW_AT_declaration))
			continue;
		if (alignment > type->alignment)
			type->alignment = alignment;
		if (vec_push(&fields, read_field(scan, &child, follow)))
			scan->status = -ENOMEM;
	}
	type->first_field = scan->found.fields.count;
	type->field_count = fields.count;
	vec_for_each(field, &fields)
		if (vec_push(&scan->found.fields, *field))
			scan->status = -ENOMEM;
}

static void read_type(struct signature_scan *scan, Dwarf_Die *die, bool follow, struct type *type)
{
	int tag = dwarf_tag(die);

	switch (tag) {
	case DW_TAG_base_type:
		read_base_type(die, type);
		break;
	case DW_TAG_enumeration_type:
		read_enumeration(scan, die, type);
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
	case DW_TAG_unspecified_type: /* nullptr_t */
		type->kind = tag == DW_TAG_pointer_type || tag == DW_TAG_unspecified_type
				     ? TYPE_POINTER
				     : TYPE_REFERENCE;
		type->size = ARCH_WORD_BYTES;
		break;
	case DW_TAG_subroutine_type:
		/* Go's functions are values. */
		type->kind = type->size ? TYPE_POINTER : TYPE_VOID;
		break;
	case DW_TAG_array_type:
		read_array(scan, die, follow, type);
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		if (dwarf_hasattr(die, DW_AT_declaration))
			type->kind = TYPE_INCOMPLETE;
		else
			read_struct(scan, die, follow, type);
		break;
	default:
		break;
	}
}

static bool is_alias(int tag)
{
	return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
	       tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

/* False for void. `name` is the last on the way, since a struct may have only a typedef's. */
static bool find_type(Dwarf_Die *owner, Dwarf_Die *die, const char **name)
{
	*die = *owner;
	for (int i = 0; i < MAX_ALIASES && die_follow(die, DW_AT_type, die); i++) {
		Dwarf_Attribute in_type_unit;

		dwarf_formref_die(dwarf_attr(die, DW_AT_signature, &in_type_unit), die);
		*name = dwarf_diename(die) ?: *name;
		if (!is_alias(dwarf_tag(die)))
			return true;
	}
	return false;
}

static bool is_declared_only(Dwarf_Die *die)
{
	return dwarf_hasattr(die, DW_AT_declaration) && dwarf_tag(die) != DW_TAG_enumeration_type;
}

static uint32_t add_type_of_die(struct signature_scan *scan, Dwarf_Die *die, const char *name,
				bool follow, uint64_t key)
{
	struct type type = { TYPE_UNSUPPORTED, .name = scan_name(scan, name) };
	uint32_t index;

	if (is_declared_only(die))
		scan_definition(scan->dwarf, die);
	type.size = die_number(die, DW_AT_byte_size, 0);
	type.alignment = die_number(die, DW_AT_alignment, 0);
	index = add_type(scan, type);
	if (!index || intmap_put(&scan->type_by_die, key, index)) {
		scan->status = scan->status ?: -ENOMEM;
		return 0;
	}
	read_type(scan, die, follow, &type);
	/* Published before its target is read, which may hold an array of this very pointer. */
	scan->found.types.items[index] = type;
	if (follow && (type.kind == TYPE_POINTER || type.kind == TYPE_REFERENCE)) {
		uint32_t target = scan_type_of(scan, die, true);

		scan->found.types.items[index].target = target;
	}
	return index;
}

uint32_t scan_type_of(struct signature_scan *scan, Dwarf_Die *owner, bool follow)
{
	const char *name = NULL;
	uint64_t key, index;
	Dwarf_Die die;

	if (scan->status || !find_type(owner, &die, &name))
		return 0;
	key = (uintptr_t)die.addr * 2 + follow;
	if (intmap_get(&scan->type_by_die, key, &index))
		return index;
	if (scan->nesting == MAX_DWARF_TYPE_NESTING) {
		scan->status = -E2BIG;
		return 0;
	}
	scan->nesting++;
	index = add_type_of_die(scan, &die, name, follow, key);
	scan->nesting--;
	return index;
}
