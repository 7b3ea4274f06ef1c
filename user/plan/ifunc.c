// SPDX-License-Identifier: MIT
/* A resolver's choices are the functions whose addresses it takes. */
#include "base/cleanup.h"
#include "plan/placement.h"

static int add_if_function(const struct code *code, uint64_t address, address_list *candidates)
{
	struct address_range extent;

	if (!address || !code_extent(code, address, &extent))
		return 0;
	if (extent.start != address && !symbols_at(code->symbols, address, NULL))
		return 0;
	vec_for_each(known, candidates)
		if (*known == address)
			return 0;
	return vec_push(candidates, address);
}

static uint64_t named_function(const struct code *code, const struct instruction *instruction)
{
	uint64_t slot = arch_data_address(instruction);

	if (slot && (instruction->operation == OPERATION_LOAD ||
		     instruction->operation == OPERATION_SELECT))
		return code_read_pointer(code, slot);
	return code_taken_address(code, instruction);
}

/* Unoptimised resolvers leave the choice to a helper. */
static bool is_helper(const struct body_instruction *at)
{
	const struct destination *to = &at->destination;

	return to->address && !to->import && !to->ifunc;
}

int ifunc_candidates(const struct code *code, uint64_t resolver, address_list *candidates)
{
	auto_vec address_list searched = { 0 };
	size_t known = candidates->count;
	int status = vec_push(&searched, resolver);

	for (size_t i = 0; !status && i < searched.count && candidates->count == known; i++) {
		auto_cleanup(body_free) struct body body = { 0 };

		if (body_decode(code, searched.items[i], &body) == -ENOMEM)
			return -ENOMEM;
		vec_for_each(at, &body.instructions) {
			if (!status)
				status = add_if_function(code, named_function(code, &at->decoded),
							 candidates);
			if (!status && i == 0 && is_helper(at))
				status = vec_push(&searched, at->destination.address);
		}
	}
	return status;
}
