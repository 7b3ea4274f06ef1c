// SPDX-License-Identifier: MIT
#include "plan/code.h"

#include <string.h>

#include "base/cleanup.h"
#include "plan/landings.h"

#define CHUNK_BYTES ((size_t)256 << 10)
#define LONGEST_STUB 16
#define LONGEST_SWEEP (1 << 20) /* bytes; each candidate from a scan may cost one */

void code_release(struct code *code)
{
	landings_free(code->landings);
	code->landings = NULL;
}

struct code_span code_bytes(const struct code *code, uint64_t address, uint64_t size)
{
	const struct address_range *range = object_code_at(code->object, address);
	struct code_span span = { .address = address };

	if (!range)
		return span;
	if (size > range->end - address)
		size = range->end - address;
	span.bytes = object_bytes(code->object, address, size);
	span.size = span.bytes ? size : 0;
	return span;
}

bool code_decode(const struct code *code, uint64_t address, struct instruction *instruction)
{
	return arch_decode(code_bytes(code, address, ARCH_LONGEST_INSTRUCTION), instruction);
}

bool code_extent(const struct code *code, uint64_t address, struct address_range *extent)
{
	const struct address_range *section = object_code_at(code->object, address);
	const struct symbol *symbol = symbols_containing(code->symbols, address);
	const struct fde *fde;

	if (!section)
		return false;
	if (symbol && symbol->size) {
		*extent = (struct address_range){ symbol->address, symbol->address + symbol->size };
	} else {
		fde = eh_frame_find(code->frames, address);
		if (!fde)
			return false;
		/* A signal trampoline's starts a byte early, in the middle of the padding. */
		*extent = (struct address_range){ fde->start + fde->signal_frame, fde->end };
	}
	if (extent->end > section->end)
		extent->end = section->end;
	return extent->start >= section->start && address >= extent->start && address < extent->end;
}

bool code_instruction_covering(const struct code *code, uint64_t address,
			       struct instruction *instruction)
{
	struct address_range extent;
	struct code_span span;

	if (!code_extent(code, address, &extent) || address - extent.start > LONGEST_SWEEP)
		return false;
	span = code_bytes(code, extent.start, address - extent.start + ARCH_LONGEST_INSTRUCTION);
	return arch_decode_covering(span, address, instruction);
}

static bool is_in_got(const struct code *code, uint64_t slot)
{
	struct address_range got;

	return object_section_range(code->object, ".got", &got) && slot >= got.start &&
	       slot < got.end;
}

static struct destination slot_destination(const struct code *code, uint64_t slot)
{
	const struct relocation *relocation = imports_relocation_at(code->imports, slot);
	struct destination destination = { 0 };
	const struct symbol *definition;

	if (!relocation)
		return destination;
	switch (relocation->kind) {
	case RELOCATION_JUMP_SLOT:
	case RELOCATION_GLOB_DAT:
		definition = symbols_at(code->symbols, relocation->definition, NULL);
		destination.import = relocation->symbol;
		destination.address = relocation->definition;
		destination.ifunc = definition && definition->ifunc;
		break;
	case RELOCATION_IRELATIVE:
		destination.address = relocation->addend;
		destination.ifunc = true;
		break;
	case RELOCATION_RELATIVE:
		/* Anywhere else it is a variable, which the program may change. */
		if (is_in_got(code, slot))
			destination.address = relocation->addend;
		break;
	default:
		break;
	}
	return destination;
}

/* With -fno-plt a whole function may look like a stub. mold gives its stubs names. */
static bool may_be_stub(const struct code *code, uint64_t address)
{
	const struct symbol *symbol = symbols_at(code->symbols, address, NULL);

	return !symbol || strstr(symbol->name, "$plt");
}

struct destination code_destination(const struct code *code, const struct instruction *branch)
{
	struct destination destination = { 0 };
	uint64_t slot;

	if (branch->flow == FLOW_INDIRECT_CALL || branch->flow == FLOW_INDIRECT_JUMP) {
		slot = arch_data_address(branch);
		return slot ? slot_destination(code, slot) : destination;
	}
	if (may_be_stub(code, branch->target) &&
	    arch_read_plt_stub(code_bytes(code, branch->target, LONGEST_STUB), &slot))
		destination = slot_destination(code, slot);
	if (!destination_is_known(&destination))
		destination.address = branch->target;
	return destination;
}

uint64_t code_read_pointer(const struct code *code, uint64_t address)
{
	const struct relocation *relocation = imports_relocation_at(code->imports, address);
	const uint8_t *bytes;
	uint64_t pointer = 0;

	if (relocation && relocation->kind == RELOCATION_RELATIVE)
		return relocation->addend;
	if (relocation)
		return relocation->definition ? relocation->definition + relocation->addend : 0;
	bytes = object_bytes(code->object, address, sizeof(pointer));
	if (bytes && !code->object->position_independent)
		memcpy(&pointer, bytes, sizeof(pointer));
	return pointer;
}

uint64_t code_taken_address(const struct code *code, const struct instruction *instruction)
{
	switch (instruction->operation) {
	case OPERATION_ADDRESS:
		return arch_data_address(instruction);
	case OPERATION_CONSTANT:
	case OPERATION_STORE:
	case OPERATION_PUSH:
		return code->object->position_independent ? 0 : instruction->immediate;
	default:
		return 0;
	}
}

bool code_may_be_cold_part(const struct code *code, const struct fde *function,
			   const struct fde *part)
{
	struct address_range section;
	const uint8_t *bytes;
	uint32_t length;

	if (part->start >= function->start || part->position <= function->position ||
	    !object_section_range(code->object, ".eh_frame", &section))
		return false;
	bytes = object_bytes(code->object, section.start + function->position, sizeof(length));
	if (!bytes)
		return false;
	memcpy(&length, bytes, sizeof(length));
	return part->position - function->position == sizeof(length) + length;
}

int code_visit_chunks(const struct code *code, chunk_visitor *visit, void *context)
{
	auto_free uint8_t *buffer = malloc(CHUNK_BYTES + ARCH_LONGEST_INSTRUCTION);
	int status = buffer ? 0 : -ENOMEM;

	vec_for_each(range, &code->object->code) {
		for (uint64_t at = range->start; !status && at < range->end; at += CHUNK_BYTES) {
			struct code_span chunk = { buffer, range->end - at, at };

			if (chunk.size > CHUNK_BYTES + ARCH_LONGEST_INSTRUCTION)
				chunk.size = CHUNK_BYTES + ARCH_LONGEST_INSTRUCTION;
			if (!object_read(code->object, at, buffer, chunk.size))
				chunk.bytes = NULL;
			status = visit(context, chunk);
		}
	}
	return status;
}
