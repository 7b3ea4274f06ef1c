// SPDX-License-Identifier: MIT
/*
 * The input is CODE_BYTES of code, in four functions of which two are probed, and then events of
 * three bytes: a kind and two operands. Most kinds are records, whose ends the operands place.
 */
#include <fcntl.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "record/bts/bts_cutter.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/made_library.h"

#define CODE_BYTES 128
#define FUNCTION_BYTES 32
#define PROBED_FUNCTIONS 2
#define EVENT_BYTES 3
#define MAX_WAITING 16
#define FEWEST_ROWS_PRUNED 1024
#define BIAS 0x555500000000
#define CODE (BIAS + MADE_CODE_ADDRESS)
#define UPROBES_PAGE 0x7fffffffe000

/* A kind below these is a record: its low three bits pick the source's region, the next the
 * target's. */
enum event_kind {
	EVENT_ROW = 64,
	EVENT_SETTLE,
	EVENT_GAP,
	EVENT_FLUSH,
	EVENT_COUNT,
};

static const uint64_t regions[8] = {
	CODE, 0xffffffff81000000, UPROBES_PAGE,	   0x7f0000001000,
	0,    VIA_DETOUR,	  INT64_MAX - 128, CODE,
};

struct reader {
	struct recording *recording;
	struct edges *edges;
	struct bts_probes probes;
	struct bts_steps steps;
	struct bts_matcher matcher;
	struct bts_cutter cutter;
	uint32_t file;
	int64_t now_ns;
	uint64_t records;
	uint64_t rows;
};

static bool locate(void *context, uint64_t address, struct code_point *point)
{
	const struct reader *reader = context;

	if (address - CODE < PAGE_OFFSETS)
		*point = (struct code_point){ address - BIAS, reader->file };
	else
		*point = (struct code_point){ address, GENERATED_FILE };
	return address - UPROBES_PAGE >= PAGE_OFFSETS;
}

static void add_probes(struct reader *reader, uint32_t function)
{
	uint64_t start = MADE_CODE_ADDRESS + function * FUNCTION_BYTES;
	uint64_t last = start + FUNCTION_BYTES - 1;
	auto_vec site_list sites = { 0 };

	require(!vec_push(&sites, (struct site){ SITE_ENTRY, .address = start + function,
						 .body_address = start }));
	require(!vec_push(&sites, (struct site){ SITE_INDIRECT_JUMP, .address = last - 3,
						 .may_loop = true }));
	require(!vec_push(&sites, (struct site){ SITE_RETURN, .address = last }));
	require(!recording_add_function(reader->recording, function ? "g" : "f"));
	require(!bts_probes_add(&reader->probes, reader->edges, reader->file, &sites, function));
}

static void start_reader(struct reader *reader, const uint8_t *code)
{
	static const struct branch_options options;
	static const struct made_function functions[] = {
		{ "f", 0, FUNCTION_BYTES },
		{ "g", FUNCTION_BYTES, FUNCTION_BYTES },
		{ "h", 2 * FUNCTION_BYTES, FUNCTION_BYTES },
		{ "f.cold", 3 * FUNCTION_BYTES, FUNCTION_BYTES },
	};
	const char *path = made_library(code, CODE_BYTES, functions, ARRAY_SIZE(functions));
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct error err;

	reader->recording = recording_create(&(struct recording_limits){ 8, 1 << 20, 2 });
	require(reader->recording &&
		!edges_create(&options, reader->recording, &reader->now_ns, &reader->edges, &err));
	reader->file = edge_files_meet(&reader->edges->files, path, fd, 0);
	for (uint32_t function = 0; function < PROBED_FUNCTIONS; function++)
		add_probes(reader, function);
	reader->steps =
		(struct bts_steps){ reader->edges, &reader->probes, locate, .context = reader };
	reader->matcher = (struct bts_matcher){ reader->edges, 1, .most_waiting = MAX_WAITING };
	require(!bts_steps_init(&reader->steps));
}

static void add_row(struct reader *reader, uint8_t traits, uint8_t length_ns)
{
	const struct row row = { .tid = 1,
				 .start_ns = reader->now_ns - length_ns,
				 .end_ns = reader->now_ns,
				 .raised = traits >> 1 & 1,
				 .flags = traits >> 4 };

	recording_add_row(reader->recording, traits % PROBED_FUNCTIONS, &row);
	bts_matcher_add_row(&reader->matcher, traits % PROBED_FUNCTIONS, &row);
	reader->rows++;
}

static void take_event(struct reader *reader, uint8_t kind, uint8_t first, uint8_t second)
{
	if (kind < EVENT_ROW) {
		const struct bts_record record = { regions[kind & 7] + first,
						   .to = regions[kind >> 3] + second };

		bts_cutter_feed(&reader->cutter, &reader->steps, &reader->matcher, &record, 1);
		reader->records++;
	} else if (kind == EVENT_ROW) {
		add_row(reader, first, second);
	} else if (kind == EVENT_SETTLE) {
		bts_matcher_settle(&reader->matcher, reader->now_ns, first % (TRACE_ENDS + 1),
				   reader->now_ns - second);
	} else if (kind == EVENT_GAP) {
		bts_cutter_reset(&reader->cutter);
		bts_matcher_trace_from(&reader->matcher, reader->now_ns - first);
	} else {
		bts_steps_flush(&reader->steps);
	}
}

static void check_stack(const struct bts_cutter *cutter)
{
	uint32_t frames = 1;

	require(!cutter->frames.count == !cutter->calls.count);
	vec_for_each(call, &cutter->calls) {
		require(call->frames >= frames && call->frames <= cutter->frames.count);
		require(call->function < PROBED_FUNCTIONS);
		frames = call->frames;
	}
}

static void check_books(const struct reader *reader)
{
	const struct edges *edges = reader->edges;
	uint64_t takings = 0;

	vec_for_each(edge, &edges->all) {
		require(edge->calls <= edges->calls && (edge->count || !edge->calls));
		takings += edge->count;
	}
	require(takings <= reader->records && edges->calls <= reader->records);
	/* Until some are pruned, every row has one answer. */
	require(reader->rows > FEWEST_ROWS_PRUNED || edges->paths.count == reader->rows);
	vec_for_each(kept, &edges->paths)
		edges_release_path(reader->edges, kept->path);
	require(!edges->sets.count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader reader = { .now_ns = UINT8_MAX + 1 };

	if (size < CODE_BYTES)
		return 0;
	log_set_quiet(true);
	start_reader(&reader, data);
	for (size_t at = CODE_BYTES; at + EVENT_BYTES <= size; at += EVENT_BYTES) {
		reader.now_ns++;
		take_event(&reader, data[at] % EVENT_COUNT, data[at + 1], data[at + 2]);
		check_stack(&reader.cutter);
		require(reader.matcher.rows.count <= MAX_WAITING);
		require(reader.matcher.cuts.count <= MAX_WAITING);
	}
	bts_matcher_settle(&reader.matcher, reader.now_ns, TRACE_ENDS, 0);
	bts_steps_flush(&reader.steps);
	bts_matcher_free(&reader.matcher);
	check_books(&reader);
	bts_cutter_free(&reader.cutter);
	bts_steps_free(&reader.steps);
	bts_probes_free(&reader.probes);
	edges_free(reader.edges);
	recording_free(reader.recording);
	return 0;
}
