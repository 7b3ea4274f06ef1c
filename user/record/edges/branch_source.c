// SPDX-License-Identifier: MIT
#include "record/edges/branch_source.h"

#include "record/edges/edge_store.h"

#define ZERO_PAGE_BYTES 4096

struct edges *branches_edges(const struct session *session)
{
	return session->branches->edges;
}

bool branches_planned_point(struct session *session, size_t file, uint64_t address,
			    struct code_point *point)
{
	struct branches *branches = session->branches;
	const struct planned_file *planned = plan_file(session->plan, file);
	uint64_t number;

	if (!intmap_get(&branches->planned_files, file, &number)) {
		number = edge_files_meet(&branches->edges->files, planned->path, planned->fd,
					 session->target_pid);
		intmap_put(&branches->planned_files, file, number);
	}
	*point = (struct code_point){ address, number };
	return number != NO_EDGE_FILE;
}

struct code_point branches_mapped_point(struct session *session, pid_t pid,
					const struct code_place *place, uint64_t address)
{
	struct branches *branches = session->branches;
	const struct code_file *file = place->file;
	uint64_t number = NO_EDGE_FILE;

	if (file && !intmap_get(&branches->mapped_files, file->number, &number)) {
		number = edge_files_meet(&branches->edges->files, file->path,
					 file->object ? file->object->fd : -1, pid);
		intmap_put(&branches->mapped_files, file->number, number);
	}
	if (number == NO_EDGE_FILE)
		return (struct code_point){ address, GENERATED_FILE };
	return (struct code_point){ place->address, number };
}

bool branches_locate(struct session *session, pid_t pid, uint64_t address, int64_t time_ns,
		     struct code_point *point)
{
	if ((int64_t)address < ZERO_PAGE_BYTES)
		return false;

	struct code_place place =
		address_spaces_find(session->address_spaces, pid, time_ns, address);

	*point = branches_mapped_point(session, pid, &place, address);
	return place.kind != PLACE_UPROBES;
}
