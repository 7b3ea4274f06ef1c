// SPDX-License-Identifier: MIT
/* Which rows and strings a recording keeps, under its caps. */
#include <string.h>
#include <sys/param.h>

#include "capture/format.h"
#include "capture/recording_state.h"

#define MAX_RESERVED_ROWS 32
#define STRINGS_SHARE_OF_MEMORY 4
#define MIN_STRINGS_CAP (1ULL << 20)
/* A ring this short gives up no more rows to make room for strings. */
#define MIN_DONOR_ROWS 16
#define DONATIONS_BETWEEN_CHOICES 64

void recorded_function_free_rows(struct recorded_function *function)
{
	struct recorded_shape *shape = function->shape;

	ring_free(&function->ring);
	if (function->dropped) {
		statistics_free(&function->dropped->statistics);
		slow_heap_free(&function->dropped->slowest);
	}
	free(function->dropped);
	if (!shape)
		return;
	for (size_t i = 0; i < shape->given.column_count; i++)
		free((char *)shape->given.names[i]);
	free((char *)shape->given.where);
	string_pool_free(&shape->strings);
	free(shape);
}

int recording_shape_function(struct recording *recording, size_t function,
			     const struct function_shape *shape)
{
	struct recorded_function *recorded = &recording->functions.items[function];
	struct recorded_shape *kept = calloc(1, sizeof(*kept));
	bool failed;

	if (!kept)
		return -ENOMEM;
	recorded_function_free_rows(recorded);
	recorded->shape = kept;
	recorded->ring.samples = shape->column_count;
	kept->given = *shape;
	kept->given.where = shape->where ? strdup(shape->where) : NULL;
	failed = shape->where && !kept->given.where;
	for (size_t i = 0; i < shape->column_count; i++) {
		kept->given.names[i] = strdup(shape->names[i]);
		failed |= !kept->given.names[i];
		kept->string_columns |= (unsigned int)(shape->kinds[i] == SAMPLE_KIND_STRING) << i;
	}
	if (failed)
		return -ENOMEM;
	return kept->string_columns ? vec_push(&recording->string_functions, function) : 0;
}

/* A few rows are held back for each function not yet called, or a busy one would take them all. */
static uint64_t rows_allowed(const struct recording *recording, const struct ring *ring)
{
	uint64_t functions = recording->functions.count;
	uint64_t size = row_size(ring->samples);
	uint64_t share = recording->limits.memory_bytes / size / (2 * functions);
	uint64_t each = MIN(MAX(share, 1), MIN(recording->limits.rows, MAX_RESERVED_ROWS));
	uint64_t reserved = (functions - recording->called_functions) * each;
	uint64_t spare = recording->spare_bytes / size;
	uint64_t allowed = spare > reserved ? spare - reserved : 0;

	if (!ring->capacity && !allowed)
		allowed = MIN(spare, 1);
	return MIN(allowed, recording->limits.rows - ring->capacity);
}

static void start_wrapping(const struct recording *recording, struct recorded_function *function)
{
	function->wrapped = true;
	function->dropped = calloc(1, sizeof(*function->dropped));
	if (function->dropped && !recording->limits.slowest)
		function->dropped->slowest.floor_ns = INT64_MAX;
}

static void grow_or_wrap(struct recording *recording, struct recorded_function *function)
{
	size_t added;

	if (!function->calls_seen)
		recording->called_functions++;
	added = ring_grow(&function->ring, rows_allowed(recording, &function->ring));
	recording->spare_bytes -= added * row_size(function->ring.samples);
	if (!added)
		start_wrapping(recording, function);
}

static void release_strings(struct recording *recording, struct recorded_shape *shape,
			    const struct row *row)
{
	if (!shape)
		return;
	recording->string_bytes -= shape->strings.bytes;
	for (unsigned int left = shape->string_columns; left; left &= left - 1) {
		int column = __builtin_ctz(left);

		if (row_knows_sample(row, column))
			string_pool_release(&shape->strings,
					    string_of_sample(row_samples(row)[column]));
	}
	recording->string_bytes += shape->strings.bytes;
}

/* Returns whether the slowest calls took the row, and with it its strings. */
static bool keep_as_slow(struct recording *recording, struct recorded_function *function,
			 const struct row *row)
{
	struct dropped_calls *dropped = function->dropped;
	size_t size = row_size(function->ring.samples);
	struct wide_row numbered;

	if (!row_knows_wall(row) || !recording->limits.slowest)
		return false;
	memcpy(&numbered, row, size);
	numbered.base.sequence = (int64_t)dropped->statistics.calls - 1;
	if (dropped->slowest.rows.count == recording->limits.slowest)
		release_strings(recording, function->shape, dropped->slowest.rows.items[0]);
	if (!slow_heap_add(&dropped->slowest, recording->limits.slowest, &numbered.base, size))
		return true;
	dropped->slowest_failed = true;
	return false;
}

/* Rows are summed up and ranked only as they leave, so a ring that never wraps needs neither. */
static inline void retire(struct recording *recording, struct recorded_function *function,
			  const struct row *row)
{
	struct dropped_calls *dropped = function->dropped;

	if (!dropped || statistics_add(&dropped->statistics, row))
		function->statistics_failed = true;
	if (dropped && row_wall_ns(row) >= dropped->slowest.floor_ns &&
	    keep_as_slow(recording, function, row))
		return;
	if (function->shape)
		release_strings(recording, function->shape, row);
}

/* The function's samples follow `row`. */
static inline void store(struct recording *recording, struct recorded_function *function,
			 const struct row *row)
{
	struct ring *ring = &function->ring;

	if (!function->wrapped && ring->count == ring->capacity)
		grow_or_wrap(recording, function);
	function->calls_seen++;
	if (function->wrapped) {
		const struct row *oldest = ring->count ? ring_slot(ring, ring->oldest) : NULL;

		if (!oldest || row->end_ns < oldest->end_ns) {
			retire(recording, function, row);
			return;
		}
		if (ring->count == ring->capacity) {
			retire(recording, function, oldest);
			ring_drop_oldest(ring);
		}
	}
	ring_insert(ring, row);
}

static void choose_donor(struct recording *recording)
{
	uint64_t most = 0;

	recording->donations_left = 0;
	vec_for_each(index, &recording->string_functions) {
		const struct recorded_function *function = &recording->functions.items[*index];

		if (function->ring.count > MIN_DONOR_ROWS &&
		    function->shape->strings.bytes > most) {
			most = function->shape->strings.bytes;
			recording->string_donor = *index;
			recording->donations_left = DONATIONS_BETWEEN_CHOICES;
		}
	}
}

/*
 * Drops the oldest rows of the function with the most string bytes, so that none starves another.
 */
static bool make_room_for_string(struct recording *recording, uint64_t cost)
{
	uint64_t cap =
		MAX(recording->limits.memory_bytes / STRINGS_SHARE_OF_MEMORY, MIN_STRINGS_CAP);

	while (recording->string_bytes + cost > cap) {
		struct recorded_function *donor =
			&recording->functions.items[recording->string_donor];

		if (!recording->donations_left || donor->ring.count <= MIN_DONOR_ROWS)
			choose_donor(recording);
		if (!recording->donations_left)
			return false;
		recording->donations_left--;
		donor = &recording->functions.items[recording->string_donor];
		if (!donor->wrapped)
			start_wrapping(recording, donor);
		retire(recording, donor, ring_at(&donor->ring, 0));
		ring_drop_oldest(&donor->ring);
	}
	return true;
}

static struct pooled_string *keep_string(struct recording *recording, struct string_pool *pool,
					 struct sample_value value)
{
	struct pooled_string *string;
	uint64_t hash;

	value.is_cut |= value.text_bytes > LONGEST_STRING;
	value.text_bytes = MIN(value.text_bytes, LONGEST_STRING);
	hash = string_hash(value.text, value.text_bytes);
	string = string_pool_reuse(pool, &value, hash);
	if (string || !make_room_for_string(recording, string_cost(value.text_bytes)))
		return string;
	string = string_pool_add(pool, &value, hash);
	if (string)
		recording->string_bytes += string_cost(value.text_bytes);
	return string;
}

void recording_add_sampled_row(struct recording *recording, size_t function, const struct row *row,
			       const struct sample_value *values)
{
	struct recorded_function *recorded = &recording->functions.items[function];
	struct recorded_shape *shape = recorded->shape;
	struct wide_row wide;

	wide.base = *row;
	for (size_t i = 0; i < recorded->ring.samples; i++) {
		bool known = values && row_knows_sample(row, i);

		wide.samples[i] = known ? values[i].number : 0;
		if (known && shape->string_columns >> i & 1) {
			wide.samples[i] =
				(intptr_t)keep_string(recording, &shape->strings, values[i]);
			known = wide.samples[i];
			shape->strings_not_kept += !known;
		}
		if (!known) {
			wide.base.flags |= 1LL << (ROW_FLAG_COUNT + i);
			shape->unread[i]++;
		} else if (i + shape->given.counter_count >= shape->given.column_count) {
			uint64_t change = wide.samples[i];

			counter_totals_merge(&shape->totals[i],
					     &(struct counter_totals){ change, 1, change });
		}
	}
	store(recording, recorded, &wide.base);
}

void recording_add_row(struct recording *recording, size_t function, const struct row *row)
{
	struct recorded_function *recorded = &recording->functions.items[function];

	if (recorded->ring.samples)
		recording_add_sampled_row(recording, function, row, NULL);
	else
		store(recording, recorded, row);
}

int recorded_function_statistics(const struct recorded_function *function,
				 struct call_statistics *statistics)
{
	*statistics = (struct call_statistics){ 0 };
	if (function->statistics_failed ||
	    (function->dropped && statistics_merge(statistics, &function->dropped->statistics)))
		return -ENOMEM;
	for (size_t position = 0; position < function->ring.count; position++)
		if (statistics_add(statistics, ring_at(&function->ring, position)))
			return -ENOMEM;
	return 0;
}

static bool is_among_slowest(const struct recorded_function *function, const struct row *row)
{
	if (!slowest_count(function) || !row_knows_wall(row))
		return false;

	const struct slow_heap *slowest = &function->dropped->slowest;
	int64_t fastest_ns = row_wall_ns(slowest->rows.items[0]);

	if (row_wall_ns(row) != fastest_ns)
		return row_wall_ns(row) > fastest_ns;
	vec_for_each(kept, &slowest->rows)
		if ((*kept)->start_ns == row->start_ns && (*kept)->end_ns == row->end_ns)
			return true;
	return false;
}

bool recording_keeps_row(const struct recording *recording, size_t function, const struct row *row)
{
	const struct recorded_function *recorded = &recording->functions.items[function];
	const struct ring *ring = &recorded->ring;

	return (ring->count && row->end_ns >= ring_at(ring, 0)->end_ns) ||
	       is_among_slowest(recorded, row);
}
