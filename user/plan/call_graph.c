// SPDX-License-Identifier: MIT
#include "plan/call_graph.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "plan/module.h"
#include "plan/scope.h"

/* What is known of the paths through one instruction. */
enum path_mark {
	PATH_FROM_ENTRY = 1 << 0,
	PATH_ONWARD = 1 << 1,	    /* one leaves the function, or goes out of sight... */
	PATH_STRAIGHT_OUT = 1 << 2, /* ...with no call after this instruction */
	PATH_CALLS = 1 << 3,
	PATH_ABORTS = 1 << 4,
	PATH_MAY_END = 1 << 5,
};

/* Each pass settles one more turn against the order of addresses. */
#define MAX_PASSES 32

void call_graph_free(struct call_graph *graph)
{
	vec_for_each(node, &graph->nodes) {
		vec_free(&(*node)->edges);
		free(*node);
	}
	vec_free(&graph->nodes);
	vec_free(&graph->imports);
	intmap_free(&graph->by_address);
	intmap_free(&graph->imports_by_name);
}

static struct node *new_node(struct call_graph *graph)
{
	struct node *node = calloc(1, sizeof(*node));

	if (node && !vec_push(&graph->nodes, node))
		return node;
	free(node);
	return NULL;
}

static void name_node(struct node *node)
{
	const struct traits *traits = &node->module->traits;
	size_t count = 0;
	const struct symbol *aliases = symbols_at(node->module->symbols, node->address, &count);

	for (size_t i = 0; aliases && i < count; i++) {
		node->role = node->role ?: role_of_name(aliases[i].name);
		node->is_ifunc |= aliases[i].ifunc;
		node->is_go |= aliases[i].code != CODE_NATIVE;
	}
	node->name = aliases ? aliases->name : NULL;
	node->is_go |= !aliases && traits->is_go;
	/* Elsewhere, a namesake may do anything. */
	if (traits->kind != FILE_C_LIBRARY && !(traits->is_static && node->is_ifunc) &&
	    node->role == ROLE_HARMLESS)
		node->role = ROLE_NONE;
	/* Test frameworks have an `abort` that throws. The C library links one stub into all. */
	if (traits->kind != FILE_C_LIBRARY && !traits->is_static && node->role == ROLE_ABORTS &&
	    !text_same(node->name, "__stack_chk_fail_local"))
		node->role = ROLE_NONE;
}

struct node *node_at(struct module *module, uint64_t address)
{
	struct call_graph *graph = &module->graph;
	struct node *node;
	uint64_t index;

	if (intmap_get(&graph->by_address, address, &index))
		return graph->nodes.items[index];
	node = new_node(graph);
	if (!node || intmap_put(&graph->by_address, address, graph->nodes.count - 1))
		return NULL;
	node->module = module;
	node->address = address;
	name_node(node);
	return node;
}

static int add_import(struct call_graph *graph, const struct scope *scope, const char *name)
{
	struct binding binding = scope_bind(scope, name);
	struct bound_name import = { .name = name, .certain = binding.certain };

	import.callee =
		binding.module ? node_at(binding.module, binding.symbol->address) : new_node(graph);
	if (!import.callee)
		return -ENOMEM;
	if (!binding.module)
		*import.callee = (struct node){ .name = name, .role = role_of_name(name) };
	if (vec_push(&graph->imports, import))
		return -ENOMEM;
	return intmap_put(&graph->imports_by_name, (uintptr_t)name, graph->imports.count - 1);
}

static int bind_import(struct call_graph *graph, const struct scope *scope, const char *name,
		       struct edge *edge)
{
	uint64_t index = graph->imports.count;

	if (!intmap_get(&graph->imports_by_name, (uintptr_t)name, &index) &&
	    add_import(graph, scope, name))
		return -ENOMEM;
	edge->callee = graph->imports.items[index].callee;
	edge->import = index + 1;
	return 0;
}

const struct bound_name *edge_import(const struct node *caller, const struct edge *edge)
{
	return edge->import ? &caller->module->graph.imports.items[edge->import - 1] : NULL;
}

static bool may_bind_otherwise(const struct scope *scope, const struct bound_name *import)
{
	/* What is known by name holds for any C library. */
	if (node_is_known_harmless(import->callee)) {
		const struct module *definer = scope_bind(scope, import->name).module;

		return definer && definer != import->callee->module &&
		       definer->traits.kind != FILE_C_LIBRARY;
	}
	if (!import->certain)
		return false;
	vec_for_each(member, &scope->members)
		if (member->module != import->callee->module &&
		    module_export(member->module, import->name))
			return true;
	return false;
}

bool mark_rebound_imports(const struct scope *scope)
{
	bool found = false;

	vec_for_each(member, &scope->members)
		vec_for_each(import, &member->module->graph.imports)
			if (!import->is_rebound && may_bind_otherwise(scope, import))
				found = import->is_rebound = true;
	return found;
}

static bool has_edge(const struct body_instruction *step)
{
	return destination_is_known(&step->destination);
}

static int add_edge(struct node *node, const struct scope *scope,
		    const struct body_instruction *step)
{
	const struct destination *to = &step->destination;
	struct edge edge = { 0 };

	if (to->import && bind_import(&node->module->graph, scope, to->import, &edge))
		return -ENOMEM;
	if (!to->import) {
		edge.callee = node_at(node->module, to->address);
		if (!edge.callee)
			return -ENOMEM;
		edge.callee->is_ifunc |= to->ifunc;
	}
	edge.tail = step->departure != DEPARTURE_NONE;
	return vec_push(&node->edges, edge);
}

static void note_instruction(struct node *node, const struct body_instruction *step)
{
	enum flow flow = step->decoded.flow;

	if ((flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL) && !has_edge(step))
		node->unseen = "makes an indirect call";
	else if (flow == FLOW_FAR || (step->departure != DEPARTURE_NONE && !has_edge(step)))
		node->unseen = "makes an indirect jump";
	node->makes_system_calls |= step->decoded.operation == OPERATION_SYSTEM_CALL;
	node->has_exit |= flow == FLOW_RETURN || step->departure != DEPARTURE_NONE;
}

/* The indexes of the instructions that may run next, or -1. */
struct successors {
	ptrdiff_t next;
	ptrdiff_t target;
};

static bool goes_on(const struct instruction *instruction)
{
	return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_CALL ||
	       instruction->flow == FLOW_INDIRECT_CALL || instruction->condition != BRANCH_ALWAYS;
}

static struct successors successors_of(const struct body *body, size_t index)
{
	const struct body_instruction *steps = body->instructions.items, *target = NULL;
	const struct instruction *instruction = &steps[index].decoded;
	bool has_next = goes_on(instruction) && index + 1 < body->instructions.count &&
			steps[index + 1].decoded.address == instruction_end(instruction);

	if (instruction->flow == FLOW_JUMP && steps[index].departure == DEPARTURE_NONE)
		target = body_at(body, instruction->target);
	return (struct successors){ has_next ? (ptrdiff_t)index + 1 : -1,
				    target ? target - steps : -1 };
}

static uint8_t first_marks(const struct body_instruction *step, const struct edge *edge,
			   struct successors successors)
{
	uint8_t marks = edge && step->decoded.condition == BRANCH_ALWAYS ? PATH_CALLS : 0;

	if (marks && edge->callee->role == ROLE_ABORTS)
		return PATH_ABORTS;
	if (marks && edge->callee->role == ROLE_MAY_END_PROCESS)
		return PATH_MAY_END;
	if ((edge && edge->tail) ||
	    (step->decoded.flow != FLOW_STOP && successors.next < 0 && successors.target < 0))
		marks |= PATH_ONWARD | PATH_STRAIGHT_OUT;
	return marks;
}

/* The marks that an instruction hands back to those before it. */
static uint8_t handed_back(uint8_t marks)
{
	return marks & (marks & PATH_CALLS ? PATH_ONWARD : PATH_ONWARD | PATH_STRAIGHT_OUT);
}

static bool spread_along(uint8_t *marks, size_t from, ptrdiff_t to)
{
	uint8_t before_from = marks[from], before_to;

	if (to < 0 || marks[from] & PATH_ABORTS)
		return false;
	before_to = marks[to];
	marks[to] |= marks[from] & PATH_FROM_ENTRY;
	if (!(marks[from] & PATH_MAY_END))
		marks[from] |= handed_back(marks[to]);
	return marks[from] != before_from || marks[to] != before_to;
}

/* False if the marks did not settle. */
static bool spread_marks(uint8_t *marks, const struct successors *successors, size_t count)
{
	for (int pass = 0; pass < MAX_PASSES; pass++) {
		bool changed = false;

		for (size_t n = 0; n < count; n++) {
			size_t i = pass % 2 ? count - 1 - n : n;

			changed |= spread_along(marks, i, successors[i].next);
			changed |= spread_along(marks, i, successors[i].target);
		}
		if (!changed)
			return true;
	}
	return false;
}

static int classify_paths(struct node *node, const struct body *body, size_t entry)
{
	const struct body_instruction *steps = body->instructions.items;
	size_t count = body->instructions.count;
	auto_free struct successors *successors = calloc(count, sizeof(*successors));
	auto_free uint8_t *marks = calloc(count, sizeof(*marks));
	struct edge *edge = node->edges.items;
	bool pads_are_apart = body->has_landing_pads;

	if (!successors || !marks)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		successors[i] = successors_of(body, i);
		marks[i] =
			first_marks(&steps[i], has_edge(&steps[i]) ? edge++ : NULL, successors[i]);
		pads_are_apart &=
			steps[i].decoded.flow != FLOW_INDIRECT_JUMP || has_edge(&steps[i]);
	}
	marks[entry] |= PATH_FROM_ENTRY;
	if (!spread_marks(marks, successors, count))
		return 0;
	edge = node->edges.items;
	for (size_t i = 0; i < count; i++) {
		if (!has_edge(&steps[i]))
			continue;
		edge->doomed = !(marks[i] & PATH_ONWARD) && node->has_exit;
		edge->last = marks[i] & PATH_STRAIGHT_OUT;
		edge->in_landing_pad = pads_are_apart && !(marks[i] & PATH_FROM_ENTRY);
		edge++;
	}
	node->leaves_without_call = handed_back(marks[entry]) & PATH_STRAIGHT_OUT;
	return 0;
}

int node_expand(struct node *node, const struct scope *scope)
{
	auto_cleanup(body_free) struct body body = { 0 };
	const struct body_instruction *entry;
	int status = -ENOEXEC;

	if (node->expanded)
		return 0;
	node->expanded = node->leaves_without_call = true;
	node->unseen = "cannot be examined";
	if (node->module && !node->is_ifunc)
		status = body_decode(&node->module->code, node->address, &body);
	entry = status ? NULL : body_at(&body, node->address);
	if (!entry)
		return status == -ENOMEM ? status : 0;
	node->frame = frame_use_of(&body);
	/* setjmp and its kin only save the caller's frame pointer. */
	node->frame.reads_frame_chain &= node->role != ROLE_RETURNS_TWICE;
	node->unseen = body.incomplete ? "cannot be fully decoded" : NULL;
	/* The loader may fill in where its calls lead. */
	if (node->module->object->has_text_relocations)
		node->unseen = "is in a file with text relocations";
	vec_for_each(step, &body.instructions) {
		note_instruction(node, step);
		if (has_edge(step) && add_edge(node, scope, step)) {
			node->unseen = "cannot be examined";
			return -ENOMEM;
		}
	}
	if (!node->edges.count)
		return 0;
	return classify_paths(node, &body, entry - body.instructions.items);
}

int tour_add(struct tour *tour, struct node *node)
{
	if (node->visited)
		return 0;
	if (vec_push(&tour->queue, node))
		return -ENOMEM;
	node->visited = true;
	return 0;
}

struct node *tour_next(struct tour *tour)
{
	return tour->next < tour->queue.count ? tour->queue.items[tour->next++] : NULL;
}

void tour_end(struct tour *tour)
{
	vec_for_each(node, &tour->queue)
		(*node)->visited = false;
	vec_free(&tour->queue);
}
