// SPDX-License-Identifier: MIT
/*
 * Fills a buffer with copies of some BTS records, and times memcpy and uprof's cutter on it.
 *
 *     bts_decode RECORDS BYTES ROUNDS ENTRY [PATH START END BIAS]...
 *
 * Each round prints the two CPU times in ns, then the calls and the branches that were counted.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "record/bts/bts_cutter.h"

#define FIRST_MAPPING 5
#define MAPPING_WORDS 4
#define MAX_MAPPINGS 32
#define BATCHES 8

static struct {
	uint64_t start, end, bias;
	uint32_t file;
} mappings[MAX_MAPPINGS];

static uint64_t number(const char *text)
{
	return strtoull(text, NULL, 0);
}

static bool locate(void *context, uint64_t address, struct code_point *point)
{
	(void)context;
	*point = (struct code_point){ address, GENERATED_FILE };
	for (size_t i = 0; i < MAX_MAPPINGS; i++)
		if (address >= mappings[i].start && address < mappings[i].end)
			*point =
				(struct code_point){ address - mappings[i].bias, mappings[i].file };
	return true;
}

static void add_mappings(struct edges *edges, char **words, int count)
{
	for (int i = 0; i < count && i < MAX_MAPPINGS; i++, words += MAPPING_WORDS) {
		auto_close int fd = open(words[0], O_RDONLY | O_CLOEXEC);

		mappings[i].file = edge_files_meet(&edges->files, words[0], fd, 0);
		mappings[i].start = number(words[1]);
		mappings[i].end = number(words[2]);
		mappings[i].bias = number(words[3]);
	}
}

/* Returns the bytes that whole copies take. */
static size_t fill(char *buffer, size_t room, const char *path)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t bytes = fd < 0 ? -1 : read(fd, buffer, room);
	size_t filled = bytes;

	if (bytes <= 0 || filled == room)
		errx(1, "%s is empty or too large", path);
	for (; filled + bytes <= room; filled += bytes)
		memcpy(buffer + filled, buffer, bytes);
	return filled;
}

static void decode(struct bts_steps *steps, const struct bts_record *records, size_t count)
{
	struct bts_matcher matcher = { .edges = steps->edges, .most_waiting = count };
	struct bts_cutter cutter = { 0 };

	for (size_t i = 0; i < BATCHES; i++) {
		size_t first = count * i / BATCHES, end = count * (i + 1) / BATCHES;

		bts_cutter_feed(&cutter, steps, &matcher, records + first, end - first);
		bts_matcher_settle(&matcher, 0, TRACE_ENDS, 0);
	}
	bts_cutter_free(&cutter);
	bts_matcher_free(&matcher);
}

static void time_round(struct bts_steps *steps, const void *buffer, void *copy, size_t bytes)
{
	int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), copied_ns;
	uint64_t branches = 0;

	memcpy(copy, buffer, bytes);
	__asm__ volatile("" : : "r"(copy) : "memory");
	copied_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	decode(steps, buffer, bytes / sizeof(struct bts_record));
	printf("%" PRId64 " %" PRId64, copied_ns - start_ns,
	       clock_ns(CLOCK_THREAD_CPUTIME_ID) - copied_ns);
	vec_for_each(edge, &steps->edges->all) {
		branches += edge->count;
		edge->count = 0;
	}
	printf(" %" PRIu64 " %" PRIu64 "\n", steps->edges->calls, branches);
	steps->edges->calls = 0;
}

int main(int argc, char **argv)
{
	static const struct branch_options options;
	static struct bts_probes probes;
	static const int64_t started_ns;
	struct bts_steps steps = { .probes = &probes, .locate = locate };
	struct code_point entry;
	struct error error;

	if (argc < FIRST_MAPPING)
		errx(2, "usage: bts_decode RECORDS BYTES ROUNDS ENTRY [PATH START END BIAS]...");

	auto_free char *buffer = malloc(number(argv[2])), *copy = malloc(number(argv[2]));

	if (!buffer || !copy || edges_create(&options, NULL, &started_ns, &steps.edges, &error) ||
	    bts_steps_init(&steps))
		errx(1, "out of memory");
	add_mappings(steps.edges, argv + FIRST_MAPPING, (argc - FIRST_MAPPING) / MAPPING_WORDS);
	locate(NULL, number(argv[4]), &entry);

	struct site site = { SITE_ENTRY, .address = entry.address, .body_address = entry.address };
	size_t bytes = fill(buffer, number(argv[2]), argv[1]);

	if (bts_probes_add(&probes, steps.edges, entry.file, &(site_list){ &site, 1, 1 }, 0))
		errx(1, "out of memory");
	/* Or the first copy would pay for its page faults. */
	memset(copy, 1, bytes);
	for (uint64_t round = number(argv[3]); round; round--)
		time_round(&steps, buffer, copy, bytes);
	bts_steps_free(&steps);
	edges_free(steps.edges);
	return 0;
}
