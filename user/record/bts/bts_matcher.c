// SPDX-License-Identifier: MIT
#include "record/bts/bts_matcher.h"

#include <string.h>
#include <sys/param.h>

static void keep(const struct bts_matcher *matcher, const struct waiting_row *waiting,
		 struct call_path path)
{
	const struct row row = { .tid = matcher->tid,
				 .start_ns = waiting->start_ns,
				 .end_ns = waiting->end_ns,
				 .flags = waiting->flags };

	edges_keep_path(matcher->edges, waiting->function, &row, path);
}

static void give_up(const struct bts_matcher *matcher, const struct waiting_row *row, uint32_t why)
{
	keep(matcher, row, (struct call_path){ .flags = PATH_NOT_MATCHED | why });
}

/* Removes the first `rows` and `cuts`, pairing `pairs` of them from `row` and `cut` on. */
static void resolve(struct bts_matcher *matcher, size_t rows, size_t cuts, size_t row, size_t cut,
		    size_t pairs)
{
	for (size_t i = 0; i < rows; i++) {
		if (i >= row && i < row + pairs)
			keep(matcher, &matcher->rows.items[i],
			     matcher->cuts.items[cut + i - row].path);
		else
			give_up(matcher, &matcher->rows.items[i], 0);
	}
	for (size_t i = 0; i < cuts; i++)
		if (i < cut || i >= cut + pairs)
			edges_release_path(matcher->edges, matcher->cuts.items[i].path);
	matcher->rows.count -= rows;
	matcher->cuts.count -= cuts;
	if (rows)
		memmove(matcher->rows.items, matcher->rows.items + rows,
			matcher->rows.count * sizeof(struct waiting_row));
	if (cuts)
		memmove(matcher->cuts.items, matcher->cuts.items + cuts,
			matcher->cuts.count * sizeof(struct cut_call));
}

static void drop_oldest(struct bts_matcher *matcher, size_t rows, size_t cuts)
{
	resolve(matcher, rows, cuts, 0, 0, 0);
	matcher->is_aligned = false;
}

void bts_matcher_add_row(struct bts_matcher *matcher, size_t function, const struct row *row)
{
	const struct waiting_row waiting = { row->start_ns, row->end_ns, function, row->flags };

	if (matcher->rows.count >= matcher->most_waiting)
		drop_oldest(matcher, matcher->rows.count / 2, 0);
	if (row->flags & ROW_CPU_UNKNOWN) {
		give_up(matcher, &waiting, PATH_CHANGED_THREAD);
	} else if (row->start_ns < matcher->traced_since_ns) {
		give_up(matcher, &waiting, PATH_HAS_GAP);
	} else if (row->raised) {
		/* Its row comes only when it is found gone, so it is in no order. */
		give_up(matcher, &waiting, 0);
	} else if (vec_push(&matcher->rows, waiting)) {
		drop_oldest(matcher, matcher->rows.count, 0);
		give_up(matcher, &waiting, 0);
	}
}

void bts_matcher_add_cut(struct bts_matcher *matcher, const struct cut_call *cut)
{
	if (matcher->cuts.count >= matcher->most_waiting)
		drop_oldest(matcher, 0, matcher->cuts.count / 2);
	if (vec_push(&matcher->cuts, *cut)) {
		drop_oldest(matcher, 0, matcher->cuts.count);
		edges_release_path(matcher->edges, cut->path);
	}
}

void bts_matcher_trace_from(struct bts_matcher *matcher, int64_t time_ns)
{
	size_t kept = 0;

	vec_for_each(row, &matcher->rows) {
		if (row->start_ns < time_ns)
			give_up(matcher, row, PATH_HAS_GAP);
		else
			matcher->rows.items[kept++] = *row;
	}
	matcher->rows.count = kept;
	matcher->traced_since_ns = time_ns;
	drop_oldest(matcher, 0, matcher->cuts.count);
}

/* Calls come in order of their ends, so one encloses the one before if it began earlier. */
static bool agree(const struct bts_matcher *matcher, size_t first_row, size_t first_cut,
		  size_t pairs)
{
	for (size_t i = 0; i < pairs; i++) {
		const struct waiting_row *row = &matcher->rows.items[first_row + i];
		const struct cut_call *cut = &matcher->cuts.items[first_cut + i];
		bool row_encloses = first_row + i && row->start_ns <= row[-1].start_ns;
		bool cut_encloses = first_cut + i && cut->opened <= cut[-1].opened;

		if (row->function != cut->function || row_encloses != cut_encloses)
			return false;
	}
	return true;
}

void bts_matcher_settle(struct bts_matcher *matcher, int64_t time_ns, enum trace_state state,
			int64_t rowless_until_ns)
{
	bool has_all_rows = rowless_until_ns < MAX(matcher->quiet_ns, matcher->traced_since_ns);
	bool is_in_step = matcher->is_aligned && has_all_rows;
	size_t cuts = matcher->cuts.count, rows = matcher->rows.count;

	while (rows && matcher->rows.items[rows - 1].end_ns > time_ns)
		rows--;

	size_t pairs = MIN(rows, cuts);

	if (state == TRACE_IN_CALL) {
		/* A row is made a moment before its cut. If they differ, a later batch decides. */
		if (is_in_step && rows == cuts && agree(matcher, 0, 0, pairs))
			resolve(matcher, rows, cuts, 0, 0, pairs);
	} else if (state == TRACE_ENDS) {
		resolve(matcher, rows, cuts, 0, 0,
			is_in_step && agree(matcher, 0, 0, pairs) ? pairs : 0);
		matcher->is_aligned = false;
	} else {
		/* Rows and cuts do not begin at the same instant, but here they end together. */
		bool is_sure = matcher->is_aligned ? rows == cuts : has_all_rows;

		resolve(matcher, rows, cuts, rows - pairs, cuts - pairs,
			is_sure && agree(matcher, rows - pairs, cuts - pairs, pairs) ? pairs : 0);
		matcher->is_aligned = true;
		matcher->quiet_ns = time_ns;
	}
}

void bts_matcher_free(struct bts_matcher *matcher)
{
	drop_oldest(matcher, 0, matcher->cuts.count);
	vec_free(&matcher->rows);
	vec_free(&matcher->cuts);
}
