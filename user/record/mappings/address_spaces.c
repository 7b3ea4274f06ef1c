// SPDX-License-Identifier: MIT
#include "record/mappings/address_spaces.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/procfs.h"
#include "kernel/map_events.h"
#include "record/target/target.h"
#include "symbols/maps_line.h"
#include "symbols/process.h"

#define HISTORY_NS (3 * NS_PER_SECOND)

struct address_space {
	uint64_t id;
	pid_t pid;
	int64_t since_ns;
	int64_t exited_ns; /* when its main thread did, or 0 */
	code_region_list regions;
	struct address_space *earlier; /* with the same pid */
};

struct address_spaces {
	const struct session *session;
	struct map_events *events;
	code_file_list files;
	VEC(struct address_space *) newest; /* for each pid */
	struct intmap positions;	    /* pid to its place in `newest` */
	uint64_t ids_given;
	uint64_t binary_inode; /* under --binary, else 0 */
	int64_t updated_ns;
	int64_t pruned_ns;
	bool had_gap;
};

static struct address_space *newest_space(const struct address_spaces *spaces, pid_t pid)
{
	uint64_t position;

	return intmap_get(&spaces->positions, pid, &position) ? spaces->newest.items[position]
							      : NULL;
}

static struct address_space *begin_space(struct address_spaces *spaces, pid_t pid, int64_t since_ns)
{
	struct address_space *space = calloc(1, sizeof(*space));
	uint64_t position = spaces->newest.count;
	bool is_known = intmap_get(&spaces->positions, pid, &position);

	if (!space || vec_reserve(&spaces->newest, position + 1) ||
	    intmap_put(&spaces->positions, pid, position)) {
		free(space);
		return NULL;
	}
	space->id = ++spaces->ids_given;
	space->pid = pid;
	space->since_ns = since_ns;
	space->earlier = is_known ? spaces->newest.items[position] : NULL;
	spaces->newest.items[position] = space;
	spaces->newest.count += !is_known;
	return space;
}

static void free_with_earlier(struct address_space *space)
{
	while (space) {
		struct address_space *earlier = space->earlier;

		vec_free(&space->regions);
		free(space);
		space = earlier;
	}
}

static void add_region(struct address_spaces *spaces, struct address_space *space,
		       struct mapping mapping, int64_t since_ns)
{
	code_regions_add(&space->regions, &spaces->files, mapping, since_ns, space->pid,
			 spaces->session->target_pid);
}

static void read_listing(struct address_spaces *spaces, struct address_space *space,
			 int64_t since_ns)
{
	struct error ignored;
	auto_fclose FILE *maps = procfs_open(process_live_thread(space->pid, &ignored), "maps");
	auto_free char *line = NULL;
	size_t capacity = 0;
	struct mapping mapping;
	bool executable;

	while (maps && getline(&line, &capacity, maps) > 0)
		if (maps_line_parse(line, &mapping, &executable) && executable)
			add_region(spaces, space, mapping, since_ns);
}

/* Events that are still waiting are then applied to it, to the same end. */
static struct address_space *adopt(struct address_spaces *spaces, pid_t pid)
{
	struct address_space *space = begin_space(spaces, pid, 0);

	if (space)
		read_listing(spaces, space, 0);
	/* Its end may have been announced already. */
	if (space && !space->regions.count)
		space->exited_ns = monotonic_ns();
	return space;
}

static void handle_fork(struct address_spaces *spaces, const struct map_event *event)
{
	const struct record_options *options = spaces->session->options;
	const struct address_space *parent = newest_space(spaces, event->parent_pid);
	struct address_space *child = newest_space(spaces, event->pid);
	bool is_followed = parent && (options->follow || options->binary);

	if (!is_followed && !child)
		return;
	child = begin_space(spaces, event->pid, event->time_ns);
	if (!child)
		return;
	if (!is_followed || vec_reserve(&child->regions, parent->regions.count)) {
		read_listing(spaces, child, event->time_ns);
		return;
	}
	vec_for_each(region, &parent->regions)
		child->regions.items[child->regions.count++] = *region;
}

static bool may_be_binary(const struct address_spaces *spaces, const struct map_event *event)
{
	return spaces->binary_inode && event->inode == spaces->binary_inode;
}

static void handle_event(struct address_spaces *spaces, const struct map_event *event)
{
	struct address_space *space = newest_space(spaces, event->pid);
	const struct mapping mapping = { event->start,	event->end,   event->offset,
					 event->device, event->inode, .path = (char *)event->name };

	switch (event->kind) {
	case MAP_EVENT_MAPPED:
		/* A program is the first thing that an exec maps; a library comes after others. */
		if (!space && may_be_binary(spaces, event) &&
		    (space = begin_space(spaces, event->pid, 0))) {
			read_listing(spaces, space, 0);
			add_region(spaces, space, mapping, 0);
		} else if (space) {
			add_region(spaces, space, mapping, event->time_ns);
		}
		break;
	case MAP_EVENT_FORKED:
		handle_fork(spaces, event);
		break;
	case MAP_EVENT_EXECED:
		if (space)
			begin_space(spaces, event->pid, event->time_ns);
		break;
	case MAP_EVENT_MAIN_THREAD_EXITED:
		if (space)
			space->exited_ns = event->time_ns;
		break;
	case MAP_EVENT_LOST:
		spaces->had_gap = true;
		vec_for_each(each, &spaces->newest)
			read_listing(spaces, *each, event->time_ns);
	}
}

static void update(struct address_spaces *spaces)
{
	const struct map_event *event;

	spaces->updated_ns = monotonic_ns();
	while ((event = map_events_next(spaces->events, spaces->updated_ns)))
		handle_event(spaces, event);
}

static void prune(struct address_spaces *spaces, int64_t before_ns)
{
	size_t kept = 0;

	intmap_free(&spaces->positions);
	vec_for_each(slot, &spaces->newest) {
		struct address_space *space = *slot, *last = space;
		bool is_gone = space->exited_ns && space->exited_ns < before_ns &&
			       target_is_gone(space->pid);

		while (last->earlier && last->since_ns >= before_ns)
			last = last->earlier;
		free_with_earlier(take_pointer(last->earlier));
		if (is_gone || intmap_put(&spaces->positions, space->pid, kept))
			free_with_earlier(space);
		else
			spaces->newest.items[kept++] = space;
	}
	spaces->newest.count = kept;
}

const struct address_space *address_spaces_at(struct address_spaces *spaces, pid_t pid,
					      int64_t time_ns)
{
	if (time_ns >= spaces->updated_ns)
		update(spaces);

	const struct address_space *space = newest_space(spaces, pid) ?: adopt(spaces, pid);

	while (space && space->since_ns > time_ns)
		space = space->earlier;
	return space;
}

struct code_place address_space_find(const struct address_space *space, int64_t time_ns,
				     uint64_t address)
{
	return code_regions_find(space ? &space->regions : &(code_region_list){ 0 }, time_ns,
				 address);
}

uint64_t address_space_id(const struct address_space *space)
{
	return space->id;
}

int64_t address_space_mapped_ns(const struct address_space *space, int64_t time_ns)
{
	return code_regions_mapped_ns(&space->regions, time_ns);
}

bool address_space_has(const struct address_space *space, const struct object *object)
{
	return space && code_regions_have(&space->regions, object);
}

bool address_spaces_had_gap(const struct address_spaces *spaces)
{
	return spaces->had_gap;
}

int address_spaces_open(struct session *session, struct error *err)
{
	struct address_spaces *spaces;
	struct stat binary;

	if (session->address_spaces)
		return 0;
	spaces = session->address_spaces = calloc(1, sizeof(*spaces));
	if (!spaces)
		return fail_no_memory(err);
	spaces->session = session;
	if (session->options->binary && !stat(session->options->binary, &binary))
		spaces->binary_inode = binary.st_ino;
	return map_events_open(&spaces->events, err);
}

/* Their children start with their mappings, and may be gone before a sample of theirs is read. */
static void adopt_users_of_binary(struct address_spaces *spaces)
{
	auto_closedir DIR *processes = opendir("/proc");
	struct stat program;

	for (pid_t pid; (pid = procfs_next_id(processes));)
		if (!stat(procfs_path(pid, "exe").text, &program) &&
		    program.st_ino == spaces->binary_inode && !newest_space(spaces, pid))
			adopt(spaces, pid);
}

static int start_spaces(struct session *session, struct error *err)
{
	struct address_spaces *spaces = session->address_spaces;

	(void)err;
	if (!spaces)
		return 0;
	update(spaces);
	vec_for_each(process, &session->processes)
		if ((*process)->pid && !newest_space(spaces, (*process)->pid))
			adopt(spaces, (*process)->pid);
	if (spaces->binary_inode)
		adopt_users_of_binary(spaces);
	return 0;
}

static int run_spaces(struct session *session, int64_t now_ns, struct error *err)
{
	struct address_spaces *spaces = session->address_spaces;

	(void)err;
	if (!spaces)
		return 0;
	update(spaces);
	if (now_ns - spaces->pruned_ns > NS_PER_SECOND) {
		prune(spaces, now_ns - HISTORY_NS);
		spaces->pruned_ns = now_ns;
	}
	return 0;
}

static void close_spaces(struct session *session)
{
	struct address_spaces *spaces = take_pointer(session->address_spaces);

	if (!spaces)
		return;
	map_events_free(spaces->events);
	vec_for_each(space, &spaces->newest)
		free_with_earlier(*space);
	vec_free(&spaces->newest);
	intmap_free(&spaces->positions);
	code_files_free(&spaces->files);
	free(spaces);
}

const struct recorder address_spaces_recorder = {
	.start = start_spaces,
	.run = run_spaces,
	.close = close_spaces,
};
