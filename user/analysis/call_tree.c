// SPDX-License-Identifier: MIT
#include "analysis/call_tree.h"

#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "capture/budget.h"

#define UNKNOWN_FUNCTION 0
/* In a tree by thread, outermost calls are keyed as if their thread were their parent. */
#define THREAD_AS_PARENT (1U << 31)

/* A mark's notes: the nearest nodes whose measured time holds the calls inside. */
enum {
	WALL_HOLDER,
	CPU_HOLDER
};

struct growth {
	struct call_tree *tree;
	const struct capture *capture;
	uint32_t *function_ids;
	int64_t from_ns;
	uint64_t rows_taken;
};

/* Sums of a damaged capture's times may wrap, but must not be undefined. */
static void add_to(int64_t *sum, int64_t value)
{
	*sum = (int64_t)((uint64_t)*sum + (uint64_t)value);
}

static int identify(struct call_tree *tree, const struct captured_function *function, uint32_t *id)
{
	ssize_t number = numbering_add(&tree->labels, function->label);

	if (number < 0)
		return -ENOMEM;
	*id = UNKNOWN_FUNCTION + 1 + number;
	return *id < tree->functions.count ? 0 : vec_push(&tree->functions, function);
}

/* Moves `at` down to its child for a function. */
static int descend(struct call_tree *tree, uint32_t *at, uint32_t function_id,
		   const struct row *row)
{
	uint64_t parent = *at;
	struct call_node node;
	uint64_t child;

	if (tree->by_thread && *at == CALL_TREE_ROOT &&
	    !intmap_get(&tree->by_thread_key, thread_key(row), &parent)) {
		parent = THREAD_AS_PARENT | tree->by_thread_key.count;
		if (intmap_put(&tree->by_thread_key, thread_key(row), parent))
			return -ENOMEM;
	}
	if (intmap_get(&tree->children, parent << 32 | function_id, &child)) {
		*at = child;
		return 0;
	}
	node = (struct call_node){
		.function = tree->functions.items[function_id],
		.function_id = function_id,
		.parent = *at,
		.depth = tree->nodes.items[*at].depth + 1,
		.pid = tree->by_thread ? row->pid : 0,
		.tid = tree->by_thread ? row->tid : 0,
	};
	*at = tree->nodes.count;
	return vec_push(&tree->nodes, node)
		       ?: intmap_put(&tree->children, parent << 32 | function_id, *at);
}

static void move_time(struct path_time *to, struct path_time *from, int64_t ns,
		      const struct probe_cost *cost)
{
	add_to(&to->self_ns, ns);
	add_to(&from->self_ns, -ns);
	add_to(&to->self_cost_ns, cost->in_row_ns);
	add_to(&from->self_cost_ns, MAX(cost->per_call_ns - cost->in_row_ns, 0));
}

static void count_call(struct growth *growth, const struct nested_call *call,
		       struct call_mark *mark)
{
	struct tree_coverage *coverage = &growth->tree->coverage;
	const struct probe_cost *cost = &call->function->facts.cost;
	struct call_node *nodes = growth->tree->nodes.items;
	struct call_node *node = &nodes[mark->path];
	const struct row *row = &call->row->base;
	bool is_cut = call->is_open || row->start_ns < growth->from_ns;

	node->calls++;
	node->calls_cut += is_cut;
	coverage->calls++;
	coverage->calls_open += call->is_open;
	coverage->calls_below_gap += call->placement == PLACED_BELOW_GAP;
	coverage->calls_ambiguous += call->placement == PLACED_AMBIGUOUS;
	if (!row_knows_wall(row)) {
		node->calls_untimed++;
		coverage->calls_untimed++;
		return;
	}
	move_time(&node->wall, &nodes[mark->notes[WALL_HOLDER]].wall,
		  row->end_ns - MAX(row->start_ns, growth->from_ns), cost);
	mark->notes[WALL_HOLDER] = mark->path;
	if (is_cut || !row_knows_cpu(row))
		return;
	move_time(&node->cpu, &nodes[mark->notes[CPU_HOLDER]].cpu, row_cpu_ns(row), cost);
	mark->notes[CPU_HOLDER] = mark->path;
}

static int add_call(void *context, const struct nested_call *call, struct call_mark *mark,
		    struct error *err)
{
	struct growth *growth = context;
	const struct row *row = &call->row->base;
	size_t function = call->function - growth->capture->functions.items;
	bool lacks_parent =
		call->placement == PLACED_BELOW_GAP || call->placement == PLACED_AMBIGUOUS;
	uint32_t at;

	if (row->end_ns < growth->from_ns)
		return 1;
	if (call->placement == PLACED_APART)
		return 0;
	growth->rows_taken += !call->is_open;
	if (call->placement == PLACED_TOO_DEEP) {
		growth->tree->coverage.calls_too_deep++;
		return 0;
	}
	if (call->around)
		*mark = *call->around;
	at = mark->path;
	if ((lacks_parent && descend(growth->tree, &at, UNKNOWN_FUNCTION, row)) ||
	    descend(growth->tree, &at, growth->function_ids[function], row))
		return fail_no_memory(err);
	mark->path = at;
	count_call(growth, call, mark);
	return 0;
}

static void start_total(struct path_time *time, bool is_root)
{
	/* Children that overlap, as coroutines do, can outlast their parent. */
	if (is_root || time->self_ns < 0)
		time->self_ns = 0;
	if (is_root || time->self_cost_ns < 0)
		time->self_cost_ns = 0;
	time->net_ns = path_self_ns(time);
	time->total_ns = time->self_ns;
	time->total_cost_ns = time->self_cost_ns;
}

static void add_total(struct path_time *parent, const struct path_time *child)
{
	add_to(&parent->total_ns, child->total_ns);
	add_to(&parent->net_ns, child->net_ns);
	add_to(&parent->total_cost_ns, child->total_cost_ns);
}

static int compare_rising(const void *one, const void *other, void *all)
{
	const struct call_node *a = (struct call_node *)all + *(const uint32_t *)one;
	const struct call_node *b = (struct call_node *)all + *(const uint32_t *)other;

	if (a->wall.total_ns != b->wall.total_ns)
		return a->wall.total_ns < b->wall.total_ns ? -1 : 1;
	return strcmp(call_node_name(b), call_node_name(a));
}

/* `rising` has every node but the root. */
static int link_children(struct call_tree *tree, const uint32_t *rising)
{
	auto_free double *best_below = calloc(tree->nodes.count, sizeof(*best_below));

	if (!best_below)
		return -ENOMEM;
	for (size_t i = 0; i < tree->nodes.count - 1; i++) {
		struct call_node *node = &tree->nodes.items[rising[i]];
		struct call_node *parent = &tree->nodes.items[node->parent];
		double least =
			MAX(0, (double)node->wall.total_ns -
				       COST_DOUBT_MULTIPLE * (double)node->wall.total_cost_ns);

		node->next_sibling = parent->first_child;
		node->is_rank_in_doubt = node->next_sibling && node->wall.total_cost_ns &&
					 least <= best_below[node->parent];
		parent->first_child = rising[i];
		best_below[node->parent] = MAX(best_below[node->parent], least);
	}
	return 0;
}

static int sum_and_link(struct call_tree *tree)
{
	auto_free uint32_t *order = calloc(tree->nodes.count, sizeof(*order));
	struct call_node *nodes = tree->nodes.items;

	if (!order)
		return -ENOMEM;
	for (uint32_t i = 0; i < tree->nodes.count; i++) {
		start_total(&nodes[i].wall, i == CALL_TREE_ROOT);
		start_total(&nodes[i].cpu, i == CALL_TREE_ROOT);
		nodes[i].first_child = CALL_TREE_ROOT;
		order[i] = i;
	}
	for (size_t i = tree->nodes.count; --i;) {
		add_total(&nodes[nodes[i].parent].wall, &nodes[i].wall);
		add_total(&nodes[nodes[i].parent].cpu, &nodes[i].cpu);
	}
	qsort_r(order + 1, tree->nodes.count - 1, sizeof(*order), compare_rising, nodes);
	return link_children(tree, order + 1);
}

static void note_coverage(const struct growth *growth, const struct whole_window *window)
{
	struct tree_coverage *coverage = &growth->tree->coverage;
	const struct capture *capture = growth->capture;
	int64_t from_ns = MIN(MAX(window->from_ns, capture->started_ns), capture->finished_ns);

	add_to(&coverage->window_ns, capture->finished_ns - from_ns);
	add_to(&coverage->capture_ns, capture->finished_ns - capture->started_ns);
	coverage->limit = coverage->limit ?: window->limit;
	coverage->blind_intervals += capture->blind_interval_count;
	coverage->is_nested_by_time |= capture->from_observer;
	vec_for_each(function, &capture->functions) {
		if (function->kind == KIND_SPAN) {
			coverage->spans += function->calls_seen;
			continue;
		}
		if (!coverage->paused && function_was_paused(function))
			coverage->paused = function;
		coverage->calls_missing += function->calls_filtered + function->facts.calls_lost;
		if (function->rows_retained)
			coverage->calls_earlier += function->calls_seen;
		else
			coverage->calls_missing += function->calls_seen;
	}
	coverage->calls_earlier -= growth->rows_taken;
}

int call_tree_add(struct call_tree *tree, const struct capture *capture, struct error *err)
{
	auto_free uint32_t *ids = calloc(capture->functions.count + 1, sizeof(*ids));
	struct growth growth = { .tree = tree, .capture = capture, .function_ids = ids };
	struct whole_window window;
	int status = whole_window_find(capture, &window, err);

	if (status)
		return status;
	if (!ids || (!tree->nodes.count && (vec_push(&tree->nodes, (struct call_node){ 0 }) ||
					    vec_push(&tree->functions, NULL))))
		return fail_no_memory(err);
	for (size_t i = 0; i < capture->functions.count; i++)
		if (identify(tree, &capture->functions.items[i], &ids[i]))
			return fail_no_memory(err);
	growth.from_ns = window.from_ns;
	status = nesting_walk(capture, add_call, &growth, err);
	if (status)
		return status;
	note_coverage(&growth, &window);
	return sum_and_link(tree) ? fail_no_memory(err) : 0;
}

void call_tree_free(struct call_tree *tree)
{
	vec_free(&tree->nodes);
	vec_free(&tree->functions);
	numbering_free(&tree->labels);
	intmap_free(&tree->by_thread_key);
	intmap_free(&tree->children);
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t at)
{
	const struct call_node *nodes = tree->nodes.items;

	if (nodes[at].first_child)
		return nodes[at].first_child;
	while (at != CALL_TREE_ROOT && !nodes[at].next_sibling)
		at = nodes[at].parent;
	return nodes[at].next_sibling;
}
