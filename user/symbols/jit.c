// SPDX-License-Identifier: MIT

/* Follows a perf map and a jitdump file as they grow. */

#include "symbols/jit.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/units.h"
#include "symbols/jit_owner.h"
#include "symbols/jitdump.h"
#include "symbols/perf_map.h"

#define PIECE_BYTES (64U << 10)
#define PIECES_PER_UPDATE 64
#define MAX_BYTES_READ (1ULL << 30)
/* Finding a dump means reading the process's mappings, which holds up its own changes to them. */
#define SEARCH_INTERVAL_NS NS_PER_SECOND
#define TAIL_BYTES 64

struct jit_file {
	int fd;
	uint64_t offset;
	uint64_t bytes_read;
	int64_t read_to_end_ns; /* what is not yet read was written after this */
	char path[256];
	char *refusal; /* why it could not be used, or NULL */
	struct jit_table table;
};

struct jit_names {
	struct jit_owner owner;
	bool has_owner;
	int64_t searched_ns;
	struct jit_file map_file;
	struct jit_file dump_file;
	struct perf_map map;
	struct jitdump dump;
	/* The map's last bytes before its offset. */
	char tail[TAIL_BYTES];
	ssize_t tail_bytes;
	struct error problem;
};

static void refuse(struct jit_file *file, const char *reason)
{
	free(file->refusal);
	file->refusal = reason ? strdup(reason) : NULL;
}

static void adopt(struct jit_file *file, int fd, const struct error *err)
{
	file->fd = fd;
	refuse(file, fd < 0 && fd != -ENOENT ? err->message : NULL);
}

static void search(struct jit_names *names, int64_t now_ns)
{
	struct jit_file *map = &names->map_file, *dump = &names->dump_file;
	struct error err;

	if (map->fd < 0)
		adopt(map, jit_owner_open_map(&names->owner, map->path, sizeof(map->path), &err),
		      &err);
	if (dump->fd >= 0 || now_ns - names->searched_ns < SEARCH_INTERVAL_NS)
		return;
	names->searched_ns = now_ns;
	if (!dump->refusal)
		adopt(dump,
		      jit_owner_open_dump(&names->owner, dump->path, sizeof(dump->path), &err),
		      &err);
}

struct jit_names *jit_names_open(pid_t pid, size_t *room_bytes)
{
	struct jit_names *names = calloc(1, sizeof(*names));
	struct error err;

	if (!names)
		return NULL;
	names->map_file = (struct jit_file){ .fd = -1, .table.room_bytes = room_bytes };
	names->dump_file = names->map_file;
	names->searched_ns = -SEARCH_INTERVAL_NS;
	switch (jit_owner_open(&names->owner, pid, &err)) {
	case 0:
		names->has_owner = true;
		names->dump.clock_lead_ns = names->owner.clock_lead_ns;
		search(names, monotonic_ns());
		break;
	case -ESRCH:
		refuse(&names->map_file, "it ended before uprof could look for them");
		break;
	default:
		refuse(&names->map_file, err.message);
	}
	return names;
}

static void free_file(struct jit_file *file)
{
	close_descriptor(&file->fd);
	free(file->refusal);
	jit_table_free(&file->table);
}

void jit_names_free(struct jit_names *names)
{
	if (!names)
		return;
	free_file(&names->map_file);
	free_file(&names->dump_file);
	jit_owner_free(&names->owner);
	free(names);
}

static uint64_t parse(struct jit_names *names, struct jit_file *file, const char *piece,
		      size_t bytes)
{
	if (file == &names->dump_file)
		return jitdump_parse(&names->dump, piece, bytes, file->read_to_end_ns,
				     &file->table);
	return perf_map_parse(&names->map, piece, bytes, file->read_to_end_ns, &file->table);
}

static bool is_too_long(const struct jit_file *file)
{
	return file->bytes_read >= MAX_BYTES_READ;
}

static bool has_ended(const struct jit_file *file)
{
	return file->fd < 0 || file->table.is_full || is_too_long(file);
}

/* Reads, and never maps: the owner could cut the file short under a mapping. */
static bool read_on(struct jit_names *names, struct jit_file *file)
{
	char piece[PIECE_BYTES];

	for (int i = 0; i < PIECES_PER_UPDATE; i++) {
		int64_t now_ns = monotonic_ns();
		ssize_t got;
		uint64_t done;

		if (has_ended(file))
			return false;
		got = pread(file->fd, piece, sizeof(piece), (off_t)file->offset);
		done = got > 0 ? parse(names, file, piece, got) : 0;
		if (!done) {
			file->read_to_end_ns = now_ns;
			return false;
		}
		file->offset += done;
		file->bytes_read += got;
	}
	return true;
}

static ssize_t read_tail(const struct jit_file *file, char tail[TAIL_BYTES])
{
	size_t bytes = file->offset < TAIL_BYTES ? file->offset : TAIL_BYTES;

	return file->fd < 0 ? 0 : pread(file->fd, tail, bytes, (off_t)(file->offset - bytes));
}

/* The JVM writes its whole map again each time that it is asked. */
static void notice_rewritten_map(struct jit_names *names)
{
	char tail[TAIL_BYTES];
	ssize_t bytes = read_tail(&names->map_file, tail);

	if (bytes == names->tail_bytes && (bytes <= 0 || !memcmp(tail, names->tail, bytes)))
		return;
	names->map_file.offset = 0;
	names->map.in_long_line = false;
}

bool jit_names_update(struct jit_names *names)
{
	bool has_more;

	if (!names->has_owner)
		return false;
	search(names, monotonic_ns());
	notice_rewritten_map(names);
	has_more = read_on(names, &names->map_file);
	names->tail_bytes = read_tail(&names->map_file, names->tail);
	return read_on(names, &names->dump_file) || has_more;
}

int64_t jit_names_settled_ns(const struct jit_names *names)
{
	const struct jitdump *dump = &names->dump;

	if (!has_ended(&names->dump_file) && !dump->damage && !dump->is_closed)
		return dump->latest_ns;
	return has_ended(&names->map_file) ? INT64_MAX : names->map_file.read_to_end_ns;
}

/* Once records go unread, any address may have been reused. */
static bool find_in(const struct jit_file *file, int64_t cut_ns, bool or_later, uint64_t address,
		    int64_t time_ns, struct jit_symbol *symbol)
{
	return time_ns <= cut_ns &&
	       jit_table_find(&file->table, address, time_ns, or_later, symbol);
}

bool jit_names_find(const struct jit_names *names, uint64_t address, int64_t time_ns,
		    struct jit_symbol *symbol)
{
	const struct jit_file *map = &names->map_file, *dump = &names->dump_file;

	return find_in(dump, has_ended(dump) ? names->dump.latest_ns : INT64_MAX,
		       names->dump.has_own_clock, address, time_ns, symbol) ||
	       find_in(map, has_ended(map) ? map->read_to_end_ns : INT64_MAX, true, address,
		       time_ns, symbol);
}

static bool describe_file(const struct jit_file *file, struct error *problem)
{
	if (file->refusal)
		error_set(problem, "%s", file->refusal);
	else if (file->table.is_full)
		error_set(problem, "%s has more names than uprof has room for", file->path);
	else if (is_too_long(file))
		error_set(problem, "%s is longer than the %s that uprof reads", file->path,
			  format_size(MAX_BYTES_READ).text);
	else
		return false;
	return true;
}

static bool describe(const struct jit_names *names, bool has_unnamed, struct error *problem)
{
	const struct jit_file *map = &names->map_file, *dump = &names->dump_file;

	if (describe_file(dump, problem) || describe_file(map, problem))
		return true;
	if (names->dump.damage)
		error_set(problem, "%s is damaged after %" PRIu64 " bytes, as %s", dump->path,
			  dump->offset, names->dump.damage);
	else if (names->map.bad_lines)
		error_set(problem, "%s is damaged, as %s of its lines cannot be read", map->path,
			  format_count(names->map.bad_lines).text);
	else if (has_unnamed && map->fd < 0 && dump->fd < 0)
		error_set(problem, "there is no %s and no jitdump file", map->path);
	else if (has_unnamed && !map->table.codes.count && !dump->table.codes.count)
		error_set(problem, "%s names nothing yet", dump->fd < 0 ? map->path : dump->path);
	else
		return false;
	return true;
}

/* A buffer is written out when it is full, which is seldom between two records. */
static bool dump_is_held_back(const struct jit_names *names)
{
	const struct jit_file *dump = &names->dump_file;
	struct stat file;

	if (has_ended(dump) || names->dump.damage || fstat(dump->fd, &file))
		return false;
	return !file.st_size || (uint64_t)file.st_size != dump->offset;
}

const char *jit_names_problem(struct jit_names *names, bool has_unnamed)
{
	struct error *problem = &names->problem;
	const char *remedy = names->owner.remedy;

	if (has_unnamed && dump_is_held_back(names)) {
		error_set(problem, "it has not yet written out the end of %s",
			  names->dump_file.path);
		remedy = "record until it exits, or use a perf map (node --perf-basic-prof)";
	} else if (!describe(names, has_unnamed, problem)) {
		return NULL;
	}
	error_set(problem, "generated code in process %d lacks names: %s; %s", names->owner.pid,
		  problem->message, remedy);
	return problem->message;
}
