// SPDX-License-Identifier: MIT
#include "symbols/go_table.h"

#include <string.h>

#include "arch/abi.h"
#include "symbols/imports.h"
#include "symbols/tables.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define TEXT_START_OFFSET 24
#define MODULE_TEXT_OFFSET 176
#define FLAG_OUTERMOST 1
#define FLAG_SWITCHES_STACKS 2
#define FLAG_ASSEMBLY 4
#define MAX_WRAPPER_BYTES 512

/* The runtime's pcHeader. Offsets count from its start. */
struct table_header {
	uint32_t magic;
	uint8_t padding[2];
	uint8_t instruction_unit;
	uint8_t pointer_size;
	uint64_t function_count;
	uint64_t file_count;
	uint64_t text_start;
	uint64_t names_offset;
	uint64_t units_offset;
	uint64_t files_offset;
	uint64_t pc_values_offset;
	uint64_t functions_offset;
};

struct table {
	const struct object *object;
	struct table_header header;
	struct cursor bytes;
	uint64_t text_start;
	uint64_t bytes_examined; /* entries may share a long name or a long list of values */
};

static bool read_header(struct cursor bytes, struct table_header *header)
{
	if (bytes.left < sizeof(*header))
		return false;
	memcpy(header, bytes.bytes, sizeof(*header));
	return (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) &&
	       !header->padding[0] && !header->padding[1] && header->instruction_unit == 1 &&
	       header->pointer_size == 8 && header->function_count &&
	       header->function_count <= MAX_FILE_FUNCTIONS &&
	       header->names_offset >= sizeof(*header) &&
	       header->names_offset < header->pc_values_offset &&
	       header->pc_values_offset < header->functions_offset &&
	       header->functions_offset < bytes.left;
}

static bool find_table(struct table *table)
{
	const struct object *object = table->object;
	const Elf64_Shdr *section = section_named(object, ".gopclntab")
					    ?: section_named(object, ".data.rel.ro.gopclntab");

	if (section) {
		table->bytes = cursor_at_section(object, section);
		return read_header(table->bytes, &table->header);
	}
	/* An external linker merges the table into another section. */
	vec_for_each(segment, &object->segments) {
		struct cursor bytes = cursor_at_address(object, segment->address, MAX_TABLE_BYTES);

		for (cursor_take(&bytes, -bytes.address % 8); bytes.left; cursor_take(&bytes, 8)) {
			table->bytes = bytes;
			if (bytes.bytes[0] >= 0xf0 && read_header(bytes, &table->header))
				return true;
		}
	}
	return false;
}

/* Some linkers leave a pointer's value only in its relocation. */
static uint64_t read_pointer(const struct object *object, uint64_t address)
{
	struct cursor word = cursor_at_address(object, address, 8);
	uint64_t value = cursor_unsigned(&word, 8);
	struct imports *imports;
	struct error ignored;

	if (value || imports_load(object, &imports, &ignored))
		return value;

	const struct relocation *relocation = imports_relocation_at(imports, address);

	value = relocation ? relocation->definition + relocation->addend : 0;
	imports_free(imports);
	return value;
}

/* From Go 1.26 the header no longer says, and the module's descriptor has a section of its own. */
static uint64_t find_text_start(const struct table *table)
{
	const Elf64_Shdr *module = section_named(table->object, ".go.module");

	if (module)
		return read_pointer(table->object, module->sh_addr + MODULE_TEXT_OFFSET);
	return read_pointer(table->object, table->bytes.address + TEXT_START_OFFSET);
}

/*
 * The pairs of value and distance that give the stack's depth cover the code but not its padding.
 */
static uint64_t code_size(struct table *table, uint64_t values_offset)
{
	struct cursor values =
		cursor_from(table->bytes, table->header.pc_values_offset + values_offset);
	uint64_t start = values.address, size = 0;

	while ((cursor_uleb(&values) || !size) && !values.failed)
		size += cursor_uleb(&values);
	table->bytes_examined += values.address - start;
	return values.failed ? 0 : size;
}

/* The table does not mark them. */
static bool is_abi0_wrapper(const struct object *object, const struct go_function *function)
{
	const uint8_t *code = function->size > MAX_WRAPPER_BYTES
				      ? NULL
				      : object_bytes(object, function->address, function->size);

	return code && arch_is_go_abi0_wrapper(code, function->size);
}

/* Reads the runtime's _func. Returns 0 for what is not Go: C code, and the linker's markers. */
static int read_function(struct table *table, struct cursor record, uint64_t room,
			 struct go_function *function)
{
	struct cursor name_field = cursor_from(record, 4);
	struct cursor depths_field = cursor_from(record, 16);
	struct cursor flags_field =
		cursor_from(record, table->header.magic == MAGIC_1_18 ? 37 : 41);
	struct cursor name = cursor_from(table->bytes, table->header.names_offset +
							       cursor_unsigned(&name_field, 4));
	uint64_t depths = cursor_unsigned(&depths_field, 4);
	uint64_t flags = cursor_unsigned(&flags_field, 1);
	bool assembly = flags & FLAG_ASSEMBLY;

	function->name = cursor_string(&name, MAX_NAME_BYTES);
	if (!function->name || flags_field.failed)
		return -EBADMSG;
	if (!depths)
		return 0;
	function->depths = table->bytes.address + table->header.pc_values_offset + depths;
	function->is_outermost = flags & FLAG_OUTERMOST;
	function->switches_stacks = flags & FLAG_SWITCHES_STACKS;
	function->size = code_size(table, depths);
	table->bytes_examined += strlen(function->name);
	if (!function->size || function->size > room || table->bytes_examined > MAX_TABLE_BYTES ||
	    !object_code_at(table->object, function->address))
		return -EBADMSG;
	function->code =
		assembly || is_abi0_wrapper(table->object, function) ? CODE_GO_ASSEMBLY : CODE_GO;
	return function->name[0] != '\0';
}

static int read_functions(struct table *table, go_function_list *functions)
{
	struct cursor records = cursor_from(table->bytes, table->header.functions_offset);
	struct cursor index = records;
	uint64_t entry = cursor_unsigned(&index, 4);

	for (uint64_t i = 0; i < table->header.function_count; i++) {
		struct cursor record = cursor_from(records, cursor_unsigned(&index, 4));
		uint64_t next_entry = cursor_unsigned(&index, 4);
		struct go_function function = { .address = table->text_start + entry };

		if (index.failed || next_entry < entry)
			return -EBADMSG;

		int status = read_function(table, record, next_entry - entry, &function);

		if (status < 0)
			return status;
		if (status && vec_push(functions, function))
			return -ENOMEM;
		entry = next_entry;
	}
	return 0;
}

int go_table_read(const struct object *object, go_function_list *functions, struct error *err)
{
	struct table table = { .object = object };

	if (find_table(&table))
		table.text_start = find_text_start(&table);
	if (!table.text_start)
		return fail(err, -ENOTSUP,
			    "%s has no Go function table in a known layout; "
			    "build it with Go 1.18 or later, and keep its section headers",
			    object->path);

	int status = read_functions(&table, functions);

	if (status == -ENOMEM)
		return fail_no_memory(err);
	return status ? fail_damaged(err, object, "Go function table") : 0;
}
