// SPDX-License-Identifier: MIT

/* The set of edges that each call took, from its thread's trail until its row is dropped. */

#include <sys/param.h>

#include "base/sorted.h"
#include "capture/recording.h"
#include "record/edges/edge_store.h"

#define MAX_TRAILS 4096
#define MAX_TRAIL_STEPS (1U << 21)
#define MAX_SET_BYTES (64U << 20)
#define MIN_BETWEEN_PRUNINGS 1024

static struct thread_trail *find_trail(const struct edges *edges, pid_t tid)
{
	uint64_t position;

	return intmap_get(&edges->trail_positions, tid, &position) ? &edges->trails.items[position]
								   : NULL;
}

static int latest_first(const void *left, const void *right)
{
	const struct thread_trail *a = left, *b = right;

	return THREE_WAY(b->used_ns, a->used_ns);
}

/* Nothing says when a thread ends, so those that have been idle the longest go. */
static void forget_idle_trails(struct edges *edges)
{
	size_t kept = 0, half = edges->trails.count / 2;

	qsort(edges->trails.items, edges->trails.count, sizeof(*edges->trails.items), latest_first);
	intmap_free(&edges->trail_positions);
	vec_for_each(thread, &edges->trails) {
		if (kept < half && !intmap_put(&edges->trail_positions, thread->tid, kept)) {
			edges->trails.items[kept++] = *thread;
			continue;
		}
		edges->trails_forgotten_ns = MAX(edges->trails_forgotten_ns, thread->used_ns);
		edges->trail_steps -= thread->trail.capacity;
		edge_trail_free(&thread->trail);
	}
	edges->trails.count = kept;
}

static struct thread_trail *add_trail(struct edges *edges, pid_t tid)
{
	size_t position = edges->trails.count;

	if (vec_reserve(&edges->trails, position + 1) ||
	    intmap_put(&edges->trail_positions, tid, position))
		return NULL;
	edges->trails.items[edges->trails.count++] =
		(struct thread_trail){ tid, .trail.forgotten_until = edges->trails_forgotten_ns };
	return &edges->trails.items[position];
}

void edges_take(struct edges *edges, pid_t tid, uint32_t id, int64_t time_ns)
{
	if (edges->trails.count >= MAX_TRAILS || edges->trail_steps > MAX_TRAIL_STEPS)
		forget_idle_trails(edges);

	struct thread_trail *thread = find_trail(edges, tid) ?: add_trail(edges, tid);

	if (!thread) {
		edges_note_loss(edges, 1, time_ns);
		return;
	}
	thread->used_ns = time_ns;
	edges->trail_steps -= thread->trail.capacity;
	edges_take_on(edges, &thread->trail, id, time_ns);
	edges->trail_steps += thread->trail.capacity;
}

static struct pooled_string *intern(struct edges *edges, const uint32_t *ids, size_t count)
{
	const struct sample_value value = { .text = (const char *)ids,
					    .text_bytes = count * sizeof(*ids) };
	uint64_t hash = string_hash(value.text, value.text_bytes);
	uint64_t room = MAX_SET_BYTES - string_cost(value.text_bytes);
	struct pooled_string *set = string_pool_reuse(&edges->sets, &value, hash);

	if (set)
		return set;
	if (edges->sets.bytes > room && edges->paths_added > edges->paths.count / 16)
		edges_prune_paths(edges);
	return edges->sets.bytes > room ? NULL : string_pool_add(&edges->sets, &value, hash);
}

struct call_path edges_collect(struct edges *edges, const struct edge_trail *trail, int64_t since)
{
	size_t count = edge_trail_since(trail, edges->marks, since);
	struct call_path path = { .flags = trail->forgotten_until >= since ? PATH_HAS_GAP : 0 };

	edges->calls++;
	for (size_t i = 0; i < count; i++)
		edges->all.items[edges->marks->ids[i]].calls++;
	if (count && !(path.ids = intern(edges, edges->marks->ids, count)))
		path.flags |= PATH_NOT_KEPT;
	return path;
}

void edges_release_path(struct edges *edges, struct call_path path)
{
	if (path.ids)
		string_pool_release(&edges->sets, path.ids);
}

void edges_prune_paths(struct edges *edges)
{
	size_t count = 0;

	vec_for_each(kept, &edges->paths) {
		const struct row row = { .start_ns = kept->start_ns,
					 .end_ns = kept->end_ns,
					 .flags = kept->row_flags };

		if (recording_keeps_row(edges->recording, kept->function, &row))
			edges->paths.items[count++] = *kept;
		else
			edges_release_path(edges, kept->path);
	}
	edges->paths.count = count;
	edges->paths_added = 0;
}

void edges_keep_path(struct edges *edges, size_t function, const struct row *row,
		     struct call_path path)
{
	const struct kept_path kept = { row->start_ns, row->end_ns, path,
					row->tid,      function,    row->flags };

	if (++edges->paths_added > edges->paths.count / 4 + MIN_BETWEEN_PRUNINGS)
		edges_prune_paths(edges);
	if (vec_push(&edges->paths, kept))
		edges_release_path(edges, path);
}

void edges_end_call(struct edges *edges, size_t function, const struct row *row, uint32_t flags)
{
	const struct thread_trail *thread = find_trail(edges, (pid_t)row->tid);
	const struct edge_trail none = { .forgotten_until = edges->trails_forgotten_ns };
	struct call_path path = { .flags = PATH_CHANGED_THREAD };

	if (!(row->flags & ROW_CPU_UNKNOWN))
		path = edges_collect(edges, thread ? &thread->trail : &none, row->start_ns);
	path.flags |= flags | (row->start_ns <= edges->lost_until_ns ? PATH_HAS_GAP : 0);
	edges_keep_path(edges, function, row, path);
}

void edges_free_paths(struct edges *edges)
{
	vec_for_each(thread, &edges->trails)
		edge_trail_free(&thread->trail);
	vec_free(&edges->trails);
	intmap_free(&edges->trail_positions);
	vec_free(&edges->paths);
	string_pool_free(&edges->sets);
}
