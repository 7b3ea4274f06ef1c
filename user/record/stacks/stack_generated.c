// SPDX-License-Identifier: MIT
#include "record/stacks/stack_generated.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "symbols/jit.h"

#define NAME_ROOM_BYTES (128U << 20)
#define MAX_WAITING_WORDS (2U << 20)
#define UPDATE_INTERVAL_NS (45 * NS_PER_MS)
#define MAX_FINAL_READ_NS (5 * NS_PER_SECOND)

/* A waiting sample is these words, and then its frames. */
enum {
	WORD_TIME,
	WORD_THREAD,
	WORD_FRAME_COUNT,
	HEADER_WORDS,
};

/* An address that had no name when its samples were counted. */
struct nameless {
	uint64_t address;
	int64_t first_ns;
	int64_t last_ns;
	uint32_t location;
};

struct generating_program {
	pid_t pid;
	struct jit_names *names;
	VEC(uint64_t) waiting;
	struct intmap location_by_name_pointer;
	VEC(struct nameless) nameless;
	struct intmap nameless_by_address;
	bool has_overflowed; /* some nameless addresses are not listed */
};

void generated_code_init(struct generated_code *code, struct stack_tally *tally)
{
	*code = (struct generated_code){ .tally = tally, .name_room_bytes = NAME_ROOM_BYTES };
}

static void free_program(struct generating_program *program)
{
	jit_names_free(program->names);
	vec_free(&program->waiting);
	vec_free(&program->nameless);
	intmap_free(&program->location_by_name_pointer);
	intmap_free(&program->nameless_by_address);
	free(program);
}

void generated_code_free(struct generated_code *code)
{
	for (size_t i = 0; i < code->programs.count; i++)
		free_program(code->programs.items[i]);
	vec_free(&code->programs);
	intmap_free(&code->location_by_name);
}

static void copy_places(struct stack_data *data, uint32_t to, uint32_t from)
{
	data->locations.items[to] = data->locations.items[from];
}

/* Generated code has no lines, so one location serves a name wherever its code is. */
static uint32_t location_of_name(struct generated_code *code, struct generating_program *program,
				 const char *text)
{
	uint64_t location;
	uint32_t name;

	if (intmap_get(&program->location_by_name_pointer, (uintptr_t)text, &location))
		return location;
	name = stack_data_intern(&code->tally->data, text);
	if (!name)
		return *text ? LOCATION_NOT_KEPT : LOCATION_UNNAMED_GENERATED;
	if (!intmap_get(&code->location_by_name, name, &location)) {
		location = stack_tally_add_location(code->tally, STACK_NO_FILE, 0);
		if (location == LOCATION_NOT_KEPT)
			return location;
		copy_places(&code->tally->data, location, LOCATION_NOT_KEPT);
		if (stack_tally_name_location(code->tally, location, CODE_KIND_GENERATED, name) ||
		    intmap_put(&code->location_by_name, name, location))
			return LOCATION_NOT_KEPT;
	}
	intmap_put(&program->location_by_name_pointer, (uintptr_t)text, location);
	return location;
}

static uint32_t nameless_location(struct generated_code *code, struct generating_program *program,
				  uint64_t address, int64_t time_ns)
{
	struct nameless entry = { address, time_ns, time_ns, 0 };
	uint64_t index;

	if (intmap_get(&program->nameless_by_address, address, &index)) {
		struct nameless *known = &program->nameless.items[index];

		known->first_ns = MIN(known->first_ns, time_ns);
		known->last_ns = MAX(known->last_ns, time_ns);
		return known->location;
	}
	/* Names that may never come must not crowd out those that have. */
	if (code->nameless_count == MAX_STACK_LOCATIONS / 4) {
		program->has_overflowed = true;
		return LOCATION_UNNAMED_GENERATED;
	}
	entry.location = stack_tally_add_location(code->tally, STACK_NO_FILE, 0);
	if (entry.location == LOCATION_NOT_KEPT)
		return entry.location;
	code->nameless_count++;
	copy_places(&code->tally->data, entry.location, LOCATION_UNNAMED_GENERATED);
	if (!vec_push(&program->nameless, entry))
		intmap_put(&program->nameless_by_address, address, program->nameless.count - 1);
	return entry.location;
}

/* `program` is NULL if there was no memory for one. */
static void count_sample(struct generated_code *code, struct generating_program *program,
			 const struct generated_sample *sample)
{
	uint32_t locations[STACK_MAX_DEPTH];

	for (size_t i = 0; i < sample->frame_count; i++) {
		uint64_t address = sample->frames[i] & ~FRAME_IS_GENERATED;
		struct jit_symbol symbol;

		if (!(sample->frames[i] & FRAME_IS_GENERATED))
			locations[i] = sample->frames[i];
		else if (!program)
			locations[i] = LOCATION_NOT_KEPT;
		else if (jit_names_find(program->names, address, sample->time_ns, &symbol))
			locations[i] = location_of_name(code, program, symbol.name);
		else
			locations[i] = nameless_location(code, program, address, sample->time_ns);
	}
	stack_tally_count(code->tally, sample->thread, sample->time_ns, locations,
			  sample->frame_count);
}

/* Counts the waiting samples up to `until_ns`, and those in the first `least_words` regardless. */
static void release(struct generated_code *code, struct generating_program *program,
		    int64_t until_ns, size_t least_words)
{
	size_t at = 0;

	while (at < program->waiting.count) {
		const uint64_t *words = program->waiting.items + at;
		const struct generated_sample sample = { program->pid, words[WORD_THREAD],
							 (int64_t)words[WORD_TIME],
							 words + HEADER_WORDS,
							 words[WORD_FRAME_COUNT] };

		if (sample.time_ns > until_ns && at >= least_words)
			break;
		count_sample(code, program, &sample);
		at += HEADER_WORDS + sample.frame_count;
	}
	if (!at)
		return;
	program->waiting.count -= at;
	code->waiting_words -= at;
	memmove(program->waiting.items, program->waiting.items + at,
		program->waiting.count * sizeof(uint64_t));
	if (!program->waiting.count)
		vec_free(&program->waiting);
}

static size_t position_of(const struct generated_code *code, pid_t pid)
{
	size_t at = 0;

	while (at < code->programs.count && code->programs.items[at]->pid != pid)
		at++;
	return at;
}

static struct generating_program *program_of(struct generated_code *code, pid_t pid)
{
	size_t at = position_of(code, pid);
	struct generating_program *program;

	if (at < code->programs.count)
		return code->programs.items[at];
	program = calloc(1, sizeof(*program));
	if (!program)
		return NULL;
	program->pid = pid;
	program->names = jit_names_open(pid, &code->name_room_bytes);
	if (program->names && !vec_push(&code->programs, program))
		return program;
	free_program(program);
	return NULL;
}

static void make_room(struct generated_code *code)
{
	for (size_t i = 0; i < code->programs.count; i++) {
		struct generating_program *program = code->programs.items[i];

		jit_names_update(program->names);
		release(code, program, jit_names_settled_ns(program->names),
			program->waiting.count / 4);
	}
}

void generated_code_add(struct generated_code *code, const struct generated_sample *sample)
{
	struct generating_program *program = program_of(code, sample->pid);
	size_t size = HEADER_WORDS + sample->frame_count;

	if (code->waiting_words + size > MAX_WAITING_WORDS)
		make_room(code);
	if (!program || vec_reserve(&program->waiting, program->waiting.count + size)) {
		count_sample(code, program, sample);
		return;
	}

	uint64_t *words = program->waiting.items + program->waiting.count;

	words[WORD_TIME] = sample->time_ns;
	words[WORD_THREAD] = sample->thread;
	words[WORD_FRAME_COUNT] = sample->frame_count;
	memcpy(words + HEADER_WORDS, sample->frames, sample->frame_count * sizeof(*words));
	program->waiting.count += size;
	code->waiting_words += size;
}

void generated_code_run(struct generated_code *code, int64_t now_ns)
{
	if (now_ns - code->updated_ns < UPDATE_INTERVAL_NS)
		return;
	code->updated_ns = now_ns;
	for (size_t i = 0; i < code->programs.count; i++) {
		struct generating_program *program = code->programs.items[i];

		if (!jit_names_update(program->names))
			release(code, program, jit_names_settled_ns(program->names), 0);
	}
}

/* A name counts only if it held for all of an address's samples. Returns whether any is left. */
static bool name_late(struct generated_code *code, struct generating_program *program)
{
	bool has_unnamed = false;

	vec_for_each(entry, &program->nameless) {
		uint32_t location = LOCATION_UNNAMED_GENERATED;
		struct jit_symbol first, last;

		if (jit_names_find(program->names, entry->address, entry->first_ns, &first) &&
		    jit_names_find(program->names, entry->address, entry->last_ns, &last) &&
		    !strcmp(first.name, last.name))
			location = location_of_name(code, program, first.name);
		else
			has_unnamed = true;
		copy_places(&code->tally->data, entry->location, location);
	}
	return has_unnamed;
}

static void settle(struct generated_code *code, struct generating_program *program)
{
	int64_t deadline_ns = monotonic_ns() + MAX_FINAL_READ_NS;

	while (jit_names_update(program->names) && monotonic_ns() < deadline_ns)
		;
	release(code, program, INT64_MAX, 0);

	bool has_unnamed = name_late(code, program) || program->has_overflowed;
	const char *problem = jit_names_problem(program->names, has_unnamed);

	if (problem)
		stack_data_warn(&code->tally->data, problem);
}

void generated_code_end_program(struct generated_code *code, pid_t pid)
{
	size_t at = position_of(code, pid);

	if (at == code->programs.count)
		return;
	settle(code, code->programs.items[at]);
	free_program(code->programs.items[at]);
	code->programs.items[at] = code->programs.items[--code->programs.count];
}

void generated_code_settle(struct generated_code *code)
{
	for (size_t i = 0; i < code->programs.count; i++)
		settle(code, code->programs.items[i]);
}
