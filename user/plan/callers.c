// SPDX-License-Identifier: MIT
#include "plan/callers.h"

#include <string.h>

#include "base/sorted.h"
#include "plan/module.h"

/* A PLT stub has no more than endbr64 and a prefix before its jump. */
#define STUB_PREAMBLE 8

struct caller_search {
	const struct code *code;
	address_list *callees;
	address_list callers;
	address_list stubs;
};

static int compare_addresses(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static bool is_sought(const struct caller_search *search, uint64_t address)
{
	return bsearch(&address, search->callees->items, search->callees->count, sizeof(address),
		       compare_addresses);
}

/* The scan goes by address, so repeats are neighbours. */
static int add_once(address_list *list, uint64_t address)
{
	return list->count && list->items[list->count - 1] == address ? 0 : vec_push(list, address);
}

static int note_reference(void *context, enum reference_kind kind, uint64_t at, uint64_t target)
{
	struct caller_search *search = context;
	const struct symbol *symbol;
	struct address_range caller;
	uint64_t slot;

	if (kind == REFERENCE_ADDRESS || !is_sought(search, target))
		return 0;
	for (uint64_t start = at - STUB_PREAMBLE; kind == REFERENCE_INDIRECT && start <= at;
	     start++)
		if (arch_read_plt_stub(code_bytes(search->code, start, 2UL * STUB_PREAMBLE),
				       &slot) &&
		    slot == target && add_once(&search->stubs, start))
			return -ENOMEM;
	if (!code_extent(search->code, at, &caller))
		return 0;
	symbol = symbols_at(search->code->symbols, caller.start, NULL);
	return add_once(&search->callers,
			symbol && symbol->parent ? symbol->parent->address : caller.start);
}

static int scan_chunk(void *context, struct code_span chunk)
{
	const struct caller_search *search = context;
	const address_list *callees = search->callees;
	uint64_t low = callees->items[0], high = callees->items[callees->count - 1] + 1;

	if (chunk.bytes && arch_scan_references(chunk, low, high, note_reference, context))
		return -ENOMEM;
	return 0;
}

static int scan_for_callers(struct caller_search *search)
{
	if (!search->callees->count)
		return 0;
	vec_sort(search->callees, compare_addresses);
	return code_visit_chunks(search->code, scan_chunk, search);
}

int find_callers(const struct code *code, address_list *callees, address_list *callers)
{
	struct caller_search search = { .code = code, .callees = callees, .callers = *callers };
	int status = scan_for_callers(&search);
	auto_vec address_list stubs = search.stubs;

	search.stubs = (address_list){ 0 };
	search.callees = &stubs;
	if (!status)
		status = scan_for_callers(&search);
	vec_free(&search.stubs);
	*callers = search.callers;
	return status;
}

int find_gateways(const struct module *module, const char *const *names, size_t name_count,
		  address_list *gateways)
{
	size_t count;
	const struct relocation *relocations = imports_relocations(module->imports, &count);

	for (size_t k = 0; k < name_count; k++) {
		const struct symbol *own = symbols_named(module->symbols, names[k], NULL);

		if (own && module->traits.is_static && add_once(gateways, own->address))
			return -ENOMEM;
		if (!imports_find(module->imports, names[k]))
			continue;
		for (size_t i = 0; i < count; i++)
			if (relocations[i].symbol && !strcmp(relocations[i].symbol, names[k]) &&
			    add_once(gateways, relocations[i].slot))
				return -ENOMEM;
	}
	return 0;
}
