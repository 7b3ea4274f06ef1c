// SPDX-License-Identifier: MIT
#include "capture/stack_tally.h"

#include <sys/param.h>

#include "base/cleanup.h"

static const struct {
	enum code_kind kind;
	const char *name;
} fixed_locations[] = {
	[LOCATION_UNKNOWN] = { CODE_KIND_OTHER, "[unknown]" },
	[LOCATION_KERNEL] = { CODE_KIND_KERNEL, "[kernel]" },
	[LOCATION_UNKNOWN_CALLERS] = { CODE_KIND_UNKNOWN_CALLERS, "[unknown callers]" },
	[LOCATION_NOT_KEPT] = { CODE_KIND_NOT_KEPT, "[not kept]" },
	[LOCATION_UNNAMED_GENERATED] = { CODE_KIND_OTHER, "[generated code]" },
};

/* These two exist from the start, so that a sample is counted even when memory has run out. */
#define NODE_NOT_KEPT 1
#define TOTAL_NOT_KEPT 0

static uint64_t pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* STACK_ROOT if it is new and there are `most` already. */
static uint32_t find_node(struct stack_tally *tally, uint32_t parent, uint32_t location,
			  size_t most)
{
	struct stack_data *data = &tally->data;
	uint64_t key = pair(parent, location), index = data->nodes.count;

	if (intmap_get(&tally->node_by_parent_and_location, key, &index))
		return index;
	if (index >= most || vec_push(&data->nodes, (struct stack_node){ parent, location }) ||
	    intmap_put(&tally->node_by_parent_and_location, key, index))
		return STACK_ROOT;
	return index;
}

static bool add_to_total(struct stack_tally *tally, uint32_t thread, uint32_t node, size_t most)
{
	struct stack_data *data = &tally->data;
	uint64_t key = pair(thread, node), index = data->totals.count;

	if (node == STACK_ROOT)
		return false;
	if (!intmap_get(&tally->total_by_thread_and_node, key, &index) &&
	    (index >= most || vec_push(&data->totals, (struct stack_total){ thread, node, 0 }) ||
	     intmap_put(&tally->total_by_thread_and_node, key, index)))
		return false;
	data->totals.items[index].samples++;
	return true;
}

int stack_tally_init(struct stack_tally *tally)
{
	struct stack_data *data = &tally->data;
	int status;

	*tally = (struct stack_tally){ 0 };
	status = stack_data_init(data);
	for (uint32_t i = 0; !status && i < ARRAY_SIZE(fixed_locations); i++)
		status = vec_push(&data->locations, (struct stack_location){ 0 })
				 ?: stack_tally_name_location(
					    tally, i, fixed_locations[i].kind,
					    stack_data_intern(data, fixed_locations[i].name));
	if (status || !find_node(tally, STACK_ROOT, LOCATION_NOT_KEPT, SIZE_MAX))
		return -ENOMEM;
	return vec_push(&data->totals,
			(struct stack_total){ STACK_OTHER_THREADS, NODE_NOT_KEPT, 0 });
}

void stack_tally_free(struct stack_tally *tally)
{
	stack_data_free(&tally->data);
	intmap_free(&tally->node_by_parent_and_location);
	intmap_free(&tally->total_by_thread_and_node);
}

uint32_t stack_tally_add_location(struct stack_tally *tally, uint32_t file, uint64_t address)
{
	struct stack_data *data = &tally->data;

	if (data->locations.count == MAX_STACK_LOCATIONS ||
	    vec_push(&data->locations, (struct stack_location){ .address = address, .file = file }))
		return LOCATION_NOT_KEPT;
	return data->locations.count - 1;
}

int stack_tally_name_location(struct stack_tally *tally, uint32_t location, enum code_kind kind,
			      uint32_t name)
{
	struct stack_data *data = &tally->data;
	const struct stack_place place = { .function = data->functions.count };

	if (vec_push(&data->functions, (struct stack_function){ .name = name, .kind = kind }) ||
	    vec_push(&data->places, place))
		return -ENOMEM;
	data->locations.items[location].first_place = data->places.count - 1;
	data->locations.items[location].place_count = 1;
	return 0;
}

static uint32_t count_whole(struct stack_tally *tally, uint32_t thread, const uint32_t *locations,
			    size_t count)
{
	uint32_t node = STACK_ROOT;

	do
		node = find_node(tally, node, locations[--count], MAX_STACK_NODES);
	while (node != STACK_ROOT && count);
	return add_to_total(tally, thread, node, MAX_STACK_TOTALS) ? node : STACK_ROOT;
}

/* This adds at most a node and a total for each location. */
static uint32_t count_innermost(struct stack_tally *tally, uint32_t thread, uint32_t location)
{
	uint32_t node = find_node(tally, NODE_NOT_KEPT, location, SIZE_MAX);

	if (add_to_total(tally, thread, node, MAX_STACK_TOTALS) ||
	    add_to_total(tally, STACK_OTHER_THREADS, node, SIZE_MAX))
		return node;
	tally->data.totals.items[TOTAL_NOT_KEPT].samples++;
	return NODE_NOT_KEPT;
}

void stack_tally_count(struct stack_tally *tally, uint32_t thread, int64_t time_ns,
		       const uint32_t *locations, size_t count)
{
	struct stack_data *data = &tally->data;
	struct stack_moment moment = { MAX(time_ns, 0), thread, STACK_ROOT };

	moment.node = count_whole(tally, thread, locations, count)
			      ?: count_innermost(tally, thread, locations[0]);
	if (data->timeline.count == MAX_TIMELINE_SAMPLES || vec_push(&data->timeline, moment))
		data->timeline_from_ns = MAX(data->timeline_from_ns, time_ns + 1);
}
