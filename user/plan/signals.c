// SPDX-License-Identifier: MIT
#include "plan/signals.h"

#include <string.h>

#include "base/cleanup.h"
#include "plan/body.h"
#include "plan/module.h"
#include "plan/placement.h"

#define CHUNK_BYTES ((size_t)256 << 10)
#define MOST_NODES 1024
/* Any C++ code reaches a throw in the end, by way of the allocator. Deliberate ones are near. */
#define NEAR_NODES 8
/* A PLT stub has no more than endbr64 and a prefix before its jump. */
#define STUB_PREAMBLE 8

static const char *const installers[] = { "sigaction", "signal", "__sysv_signal", "bsd_signal",
					  "sigset" };

/* A search for the functions that call any of `callees`, or call through them if they are slots. */
struct caller_search {
	const struct code *code;
	const address_list *callees;
	address_list callers;
	address_list stubs;
};

static bool contains(const address_list *list, uint64_t address)
{
	vec_for_each(item, list)
		if (*item == address)
			return true;
	return false;
}

static int add_once(address_list *list, uint64_t address)
{
	return contains(list, address) ? 0 : vec_push(list, address);
}

static int note_reference(void *context, enum reference_kind kind, uint64_t at, uint64_t target)
{
	struct caller_search *search = context;
	struct address_range caller;
	uint64_t slot;

	if (kind == REFERENCE_ADDRESS || !contains(search->callees, target))
		return 0;
	for (uint64_t start = at - STUB_PREAMBLE; kind == REFERENCE_INDIRECT && start <= at;
	     start++)
		if (arch_read_plt_stub(code_bytes(search->code, start, 2UL * STUB_PREAMBLE),
				       &slot) &&
		    slot == target && add_once(&search->stubs, start))
			return -ENOMEM;
	if (!code_extent(search->code, at, &caller))
		return 0;
	return add_once(&search->callers, caller.start);
}

static int scan_for_callers(struct caller_search *search)
{
	auto_free uint8_t *buffer = malloc(CHUNK_BYTES + ARCH_LONGEST_INSTRUCTION);
	uint64_t low = UINT64_MAX, high = 0;

	if (!buffer)
		return -ENOMEM;
	vec_for_each(callee, search->callees) {
		low = *callee < low ? *callee : low;
		high = *callee >= high ? *callee + 1 : high;
	}
	vec_for_each(range, &search->code->object->code) {
		for (uint64_t at = range->start; low < high && at < range->end; at += CHUNK_BYTES) {
			struct code_span chunk = { buffer, range->end - at, at };

			if (chunk.size > CHUNK_BYTES + ARCH_LONGEST_INSTRUCTION)
				chunk.size = CHUNK_BYTES + ARCH_LONGEST_INSTRUCTION;
			if (object_read(search->code->object, at, buffer, chunk.size) &&
			    arch_scan_references(chunk, low, high, note_reference, search))
				return -ENOMEM;
		}
	}
	return 0;
}

/* Appends to `callers`, also those that go by way of a PLT stub. */
static int find_callers(const struct code *code, const address_list *callees, address_list *callers)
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

/* The slots, or in a static program the functions, through which handlers are installed. */
static int find_installers(const struct module *module, address_list *found)
{
	size_t count;
	const struct relocation *relocations = imports_relocations(module->imports, &count);

	for (size_t k = 0; k < ARRAY_SIZE(installers); k++) {
		const struct symbol *own = symbols_named(module->symbols, installers[k], NULL);

		if (own && module->traits.is_static && add_once(found, own->address))
			return -ENOMEM;
		if (!imports_find(module->imports, installers[k]))
			continue;
		for (size_t i = 0; i < count; i++)
			if (relocations[i].symbol &&
			    !strcmp(relocations[i].symbol, installers[k]) &&
			    add_once(found, relocations[i].slot))
				return -ENOMEM;
	}
	return 0;
}

/* Returns how many functions the one at `address` takes the address of, or -ENOMEM. */
static int add_handlers_of(struct module *module, uint64_t address, struct tour *tour)
{
	auto_cleanup(body_free) struct body body = { 0 };
	int status = body_decode(&module->code, address, &body), count = 0;

	if (status == -ENOMEM)
		return status;
	vec_for_each(step, &body.instructions) {
		uint64_t taken = code_taken_address(&module->code, &step->decoded);
		struct address_range extent;
		struct node *handler;

		if (!taken || !code_extent(&module->code, taken, &extent) || extent.start != taken)
			continue;
		handler = node_at(module, taken);
		if (!handler || tour_add(tour, handler))
			return -ENOMEM;
		count++;
	}
	return count;
}

/* A caller that names no handler may be a wrapper, which is given one by its own callers. */
static int add_handlers(struct module *module, struct tour *tour)
{
	auto_vec address_list callees = { 0 };
	int status = find_installers(module, &callees);

	for (int level = 0; level < 2 && callees.count && !status; level++) {
		auto_vec address_list callers = { 0 };

		status = find_callers(&module->code, &callees, &callers);
		callees.count = 0;
		for (size_t i = 0; i < callers.count && status >= 0; i++) {
			status = add_handlers_of(module, callers.items[i], tour);
			if (!status)
				status = vec_push(&callees, callers.items[i]);
		}
		status = status < 0 ? status : 0;
	}
	return status;
}

static int follow_handler(struct node *node, struct tour *tour, bool is_near,
			  struct handler_findings *findings)
{
	bool is_ordinary = node->module && node->module->traits.kind == FILE_ORDINARY;

	findings->out_of_sight |= is_ordinary && node->unseen && !node->role;
	findings->switches_stack |= node->role == ROLE_SWITCHES_STACK;
	findings->switches_stack |=
		is_ordinary && node->frame.leaves_elsewhere && node->module->traits.switches_stacks;
	vec_for_each(edge, &node->edges) {
		findings->unwinds |= is_ordinary && is_near && edge->callee->role == ROLE_UNWINDS;
		if (tour_add(tour, edge->callee))
			return -ENOMEM;
	}
	return 0;
}

int examine_signal_handlers(struct module *module, const struct scope *scope, bool on_signal_stack,
			    struct handler_findings *findings)
{
	auto_cleanup(tour_end) struct tour tour = { 0 };
	size_t near_count;
	struct node *node;

	*findings = (struct handler_findings){ 0 };
	if (add_handlers(module, &tour))
		return -ENOMEM;
	findings->out_of_sight = !tour.queue.count;
	near_count = tour.queue.count + NEAR_NODES;
	while (tour.next < MOST_NODES && (node = tour_next(&tour))) {
		node->on_signal_stack |= on_signal_stack;
		/* Beyond the file, only what is traced there matters, and only on a signal stack.
		 */
		if (!on_signal_stack && node->module != module) {
			findings->switches_stack |= node->role == ROLE_SWITCHES_STACK;
			continue;
		}
		if (node_expand(node, scope) ||
		    follow_handler(node, &tour, tour.next <= near_count, findings))
			return -ENOMEM;
	}
	findings->out_of_sight |= tour.next < tour.queue.count;
	return 0;
}
