// SPDX-License-Identifier: MIT
/* Addresses that look like functions, but where no call arrives or no probe is safe. */
#include <string.h>

#include "base/cleanup.h"
#include "plan/placer.h"

#define LONGEST_SPECIAL_CODE 64

static const char cold_part[] =
	"it is the cold part of a function, reached by a jump; trace the function itself";

static const char *why_not_a_start(const struct placer *placer, uint64_t address)
{
	const struct code *code = placer->code;
	struct instruction instruction;
	struct address_range extent;

	if (!object_code_at(code->object, address))
		return "it is not in the file's code";
	if (!code_extent(code, address, &extent))
		return placer->symbol
			       ? "its symbol has size 0, and no unwind table says where it ends"
			       : "no symbol or unwind table describes a function there";
	if (extent.start == address)
		return NULL;
	if (!code_instruction_covering(code, address, &instruction) ||
	    instruction.address != address)
		return "it is inside an instruction; give the address where a function starts";
	if (!placer->symbol)
		return "it is in the middle of a function; give the address where one starts";
	return NULL;
}

static bool is_program_start(const struct placer *placer, uint64_t address)
{
	const struct object *object = placer->code->object;

	if (placer->symbol && !strcmp(placer->symbol->name, "_start"))
		return true;
	/* Older linkers give a library the start of its code as an entry point. */
	return address == object->entry && (object->interpreter || !object->soname);
}

static const char *why_not_called(const struct placer *placer, uint64_t address)
{
	struct code_span start = code_bytes(placer->code, address, LONGEST_SPECIAL_CODE);
	const struct fde *fde = eh_frame_find(placer->code->frames, address);
	struct instruction thunk;
	struct cfa_rule rule;

	if (placer->symbol && placer->symbol->cold)
		return cold_part;
	if (is_program_start(placer, address))
		return "it is where the program starts, which nothing calls; trace main";
	if ((fde && fde->signal_frame) || arch_is_signal_return(start))
		return "it is a signal trampoline, which nothing calls";
	if (arch_read_thunk(start, &thunk))
		return "it is a retpoline or return thunk, which stands for a single branch";
	if (!eh_frame_cfa(placer->code->frames, address, &rule) || cfa_is_as_at_entry(&rule))
		return NULL;
	if (rule.return_undefined)
		return "it is where a thread starts, which nothing calls";
	return "it is not entered by a call: it is a cold part or a trampoline";
}

static const struct fde *described_before(const struct code *code, const struct fde *fde)
{
	size_t count;
	const struct fde *all = eh_frame_all(code->frames, &count), *before = NULL;

	for (size_t i = 0; i < count; i++)
		if (all[i].position < fde->position &&
		    (!before || all[i].position > before->position))
			before = &all[i];
	return before;
}

/* With no name and no frame, a cold part shows only in how its function treats it. */
static int is_part_of_another(const struct code *code, uint64_t address)
{
	const struct fde *fde = eh_frame_find(code->frames, address);
	const struct fde *function = fde ? described_before(code, fde) : NULL;
	auto_cleanup(body_free) struct body other = { 0 };

	if (!function || !code_may_be_cold_part(code, function, fde))
		return 0;
	if (body_decode(code, function->start, &other) == -ENOMEM)
		return -ENOMEM;
	return body_contains(&other, address);
}

int refuse_unless_entry(struct placer *placer, uint64_t address)
{
	const char **refusal = &placer->placement->refusal;
	int status;

	/* The kernel steps the file's copy of an instruction, not the loader's. */
	if (placer->code->object->has_text_relocations) {
		*refusal =
			"its file has text relocations, so a probe could run unrelocated code; rebuild the file with -fPIC";
		return 0;
	}
	*refusal = why_not_called(placer, address);
	if (!placer->symbol || !*refusal) {
		const char *not_a_start = why_not_a_start(placer, address);

		if (not_a_start)
			*refusal = not_a_start;
	}
	if (*refusal || placer->symbol)
		return 0;
	status = is_part_of_another(placer->code, address);
	if (status > 0)
		*refusal = cold_part;
	return status < 0 ? status : 0;
}
