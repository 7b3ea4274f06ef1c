// SPDX-License-Identifier: MIT
#include "plan/landings.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/intmap.h"

#define BUCKET_SHIFT 6
#define CHUNK_BYTES (256 << 10)
#define CHUNK_OVERLAP sizeof(uint64_t)
#define WIDEST_CODE (1ULL << 31)
#define MAX_CANDIDATES (16 << 20)

/* Something that looks like a reference. Addresses count from `landings.low`. */
struct candidate {
	uint32_t at;
	uint32_t target;
	uint32_t next; /* in the bucket, counting from 1 */
};

struct landings {
	uint64_t low;
	uint64_t high;
	uint32_t *buckets; /* by target */
	VEC(struct candidate) candidates;
	bool unusable; /* the code is unreadable or beyond the limits: assume the worst */
	struct intmap pointers;
	bool has_pointers;
};

void landings_free(struct landings *landings)
{
	if (!landings)
		return;
	free(landings->buckets);
	vec_free(&landings->candidates);
	intmap_free(&landings->pointers);
	free(landings);
}

static int add_candidate(void *context, enum reference_kind kind, uint64_t at, uint64_t target)
{
	struct landings *landings = context;
	uint32_t *bucket = &landings->buckets[(target - landings->low) >> BUCKET_SHIFT];
	struct candidate candidate = { at - landings->low, target - landings->low, *bucket };

	if (kind == REFERENCE_INDIRECT)
		return 0;
	if (landings->candidates.count == MAX_CANDIDATES)
		return -E2BIG;
	if (vec_push(&landings->candidates, candidate))
		return -ENOMEM;
	*bucket = landings->candidates.count;
	return 0;
}

static int add_references(void *context, struct code_span chunk)
{
	struct landings *landings = context;

	if (!chunk.bytes)
		return -EIO;
	return arch_scan_references(chunk, landings->low, landings->high, add_candidate, landings);
}

/* This finds relocated pointers too: the addends of relocations are loaded, aligned words. */
static int add_pointers(struct landings *landings, struct code_span chunk)
{
	uint64_t word;

	for (size_t at = -chunk.address % sizeof(word); at + sizeof(word) <= chunk.size;
	     at += sizeof(word)) {
		memcpy(&word, chunk.bytes + at, sizeof(word));
		if (word >= landings->low && word < landings->high &&
		    intmap_put(&landings->pointers, word, 0))
			return -ENOMEM;
	}
	return 0;
}

/* Reads in chunks, so that a large file is not kept in memory. */
static int scan_for_pointers(const struct code *code, struct address_range range)
{
	auto_free uint8_t *buffer = malloc(CHUNK_BYTES + CHUNK_OVERLAP);
	int status = buffer ? 0 : -ENOMEM;

	for (uint64_t at = range.start; !status && at < range.end; at += CHUNK_BYTES) {
		struct code_span chunk = { buffer, CHUNK_BYTES + CHUNK_OVERLAP, at };

		if (chunk.size > range.end - at)
			chunk.size = range.end - at;
		if (object_read(code->object, at, buffer, chunk.size))
			status = add_pointers(code->landings, chunk);
		else
			status = -EIO;
	}
	code->landings->unusable |= status != 0;
	return status == -ENOMEM ? status : 0;
}

static int index_references(struct code *code)
{
	const struct object *object = code->object;
	struct landings *landings;
	int status;

	if (code->landings)
		return 0;
	landings = code->landings = calloc(1, sizeof(*landings));
	if (!landings)
		return -ENOMEM;
	landings->unusable = true;
	if (!object->code.count)
		return 0;
	landings->low = object->code.items[0].start;
	landings->high = object->code.items[object->code.count - 1].end;
	if (landings->high - landings->low > WIDEST_CODE)
		return 0;
	landings->buckets =
		calloc(((landings->high - landings->low) >> BUCKET_SHIFT) + 1, sizeof(uint32_t));
	if (!landings->buckets)
		return -ENOMEM;
	status = code_visit_chunks(code, add_references, landings);
	landings->unusable = status != 0;
	return status == -ENOMEM ? status : 0;
}

struct question {
	struct code *code;
	const struct body *known; /* NULL, or a body whose direct jumps do not count */
};

/* A candidate stands unless decoding shows it to be part of some other instruction. */
static int is_real(void *context, enum reference_kind kind, uint64_t at, uint64_t target)
{
	const struct question *question = context;
	struct instruction instruction;

	(void)kind;
	if (!code_instruction_covering(question->code, at, &instruction))
		return true;
	if (question->known && instruction.flow == FLOW_JUMP &&
	    body_at(question->known, instruction.address))
		return false;
	return instruction.target == target || arch_data_address(&instruction) == target;
}

/* The next candidate, after `previous` or from the start, whose target is exactly `address`. */
static const struct candidate *next_candidate(const struct landings *landings, uint64_t address,
					      const struct candidate *previous)
{
	uint64_t target = address - landings->low;
	uint32_t number;

	if (address < landings->low || address >= landings->high)
		return NULL;
	number = previous ? previous->next : landings->buckets[target >> BUCKET_SHIFT];
	while (number && landings->candidates.items[number - 1].target != target)
		number = landings->candidates.items[number - 1].next;
	return number ? &landings->candidates.items[number - 1] : NULL;
}

static bool any_short_jump(struct question *question, uint64_t low, uint64_t high)
{
	const struct code *code = question->code;
	const struct address_range *section = object_code_at(code->object, low);
	uint64_t start;

	if (!section)
		return true;
	start = low - section->start > ARCH_SHORT_REACH ? low - ARCH_SHORT_REACH : section->start;
	return arch_scan_short_jumps(code_bytes(code, start, high + ARCH_SHORT_REACH - start), low,
				     high, is_real, question);
}

int landings_from_outside(struct code *code, const struct body *body, uint64_t low, uint64_t high)
{
	struct question question = { code, body };
	int status = index_references(code);

	if (status || code->landings->unusable)
		return status ? status : 1;
	for (uint64_t address = low; address < high; address++) {
		const struct candidate *candidate = NULL;

		while ((candidate = next_candidate(code->landings, address, candidate)))
			if (is_real(&question, REFERENCE_JUMP, code->landings->low + candidate->at,
				    address))
				return 1;
	}
	return any_short_jump(&question, low, high);
}

int landings_any(struct code *code, uint64_t low, uint64_t high)
{
	return landings_from_outside(code, NULL, low, high);
}

int landings_pointer_to(struct code *code, uint64_t address)
{
	int status = index_references(code);

	if (status)
		return status;
	if (!code->landings->has_pointers) {
		code->landings->has_pointers = true;
		vec_for_each(segment, &code->object->segments) {
			struct address_range range = { segment->address,
						       segment->address + segment->size };

			if (scan_for_pointers(code, range))
				return -ENOMEM;
		}
	}
	return code->landings->unusable || intmap_get(&code->landings->pointers, address, NULL);
}
