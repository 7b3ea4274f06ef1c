// SPDX-License-Identifier: MIT
/* Places probes in this very program, and compares them with the marks that the assembler left. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/cleanup.h"
#include "plan/placement.h"
#include "tests/targets/shapes.h"

#undef fail /* cmocka has one too */
#include <cmocka.h>

struct mark {
	int32_t function; /* each from its own address */
	int32_t site;
	uint32_t role;
};

extern const struct mark first_mark[] __asm__("__start_shape_marks");
extern const struct mark end_of_marks[] __asm__("__stop_shape_marks");

struct program {
	struct object *object;
	struct symbols *symbols;
	struct eh_frame *frames;
	struct imports *imports;
	struct code code;
	uintptr_t bias;
	struct placement_options options;
	struct placement placement;
};

static uint64_t address_of(const struct program *program, const char *name)
{
	const struct symbol *symbol = symbols_named(program->symbols, name, NULL);

	assert_non_null(symbol);
	return symbol ? symbol->address : 0;
}

static int load_program(void **state)
{
	struct symbol_options options = { .root = OUR_ROOT, .skip_debug_files = true };
	struct program *program = *state = calloc(1, sizeof(*program));
	struct error err;

	if (!program || object_open_path("/proc/self/exe", &program->object, &err) ||
	    symbols_load(program->object, &options, &program->symbols, &err) ||
	    eh_frame_load(program->object, &program->frames, &err) ||
	    imports_load(program->object, &program->imports, &err))
		return -1;
	program->code = (struct code){ .object = program->object,
				       .symbols = program->symbols,
				       .frames = program->frames,
				       .imports = program->imports };
	program->bias = (uintptr_t)shape_leaf - address_of(program, "shape_leaf");
	return 0;
}

static int free_program(void **state)
{
	struct program *program = *state;

	placement_free(&program->placement);
	code_release(&program->code);
	imports_free(program->imports);
	eh_frame_free(program->frames);
	symbols_free(program->symbols);
	object_close(program->object);
	free(program);
	return 0;
}

static const struct placement *place_at(struct program *program, uint64_t address)
{
	placement_free(&program->placement);
	assert_int_equal(
		place_function(&program->code, address, &program->options, &program->placement), 0);
	return &program->placement;
}

static const struct placement *place(struct program *program, const char *name)
{
	return place_at(program, address_of(program, name));
}

static void assert_mentions(const char *text, const char *words)
{
	if (!text || !strstr(text, words))
		fail_msg("\"%s\" does not mention \"%s\"", text ? text : "", words);
}

static bool has_site(const site_list *sites, uint64_t address, uint64_t role)
{
	for (size_t i = 0; i < sites->count; i++)
		if (sites->items[i].address == address && sites->items[i].role == role)
			return true;
	return false;
}

static uint64_t marked(const struct program *program, const int32_t *distance)
{
	return (uintptr_t)distance + *distance - program->bias;
}

static void sites_are_where_marked(void **state)
{
	struct program *program = *state;

	assert_true((uintptr_t)end_of_marks - (uintptr_t)first_mark > 50 * sizeof(struct mark));
	for (const struct mark *mark = first_mark; mark < end_of_marks; mark++) {
		uint64_t function = marked(program, &mark->function);
		uint64_t address = marked(program, &mark->site);
		const site_list *sites = &place_at(program, function)->by_sites.sites;
		size_t marks = 0;

		for (const struct mark *other = first_mark; other < end_of_marks; other++)
			marks += marked(program, &other->function) == function;
		if (sites->count != marks || !has_site(sites, address, mark->role))
			fail_msg("%s has %zu sites for %zu marks, or none of role %u at %+ld",
				 symbols_at(program->symbols, function, NULL)->name, sites->count,
				 marks, mark->role, (long)(address - function));
	}
}

static void only_sites_slide_past_a_frame(void **state)
{
	const struct placement *placement = place(*state, "shape_slides_past_frame");
	const struct site *entry = placement->by_uretprobe.sites.items;

	assert_int_equal(placement->by_sites.sites.items[0].stack_offset, 24);
	assert_int_equal(placement->by_uretprobe.sites.count, 1);
	assert_int_equal(entry->address, entry->body_address);
	assert_false(placement->by_uretprobe.fast);
	assert_true(place(*state, "shape_slides")->by_uretprobe.fast);
}

static void options_hold_the_entry_back(void **state)
{
	struct program *program = *state;
	const struct site *entry;

	program->options.preserved = REGISTER_BIT(ARCH_RESULT_REGISTER);
	entry = place(program, "shape_slides")->by_sites.sites.items;
	assert_int_equal(entry->address, entry->body_address);

	program->options = (struct placement_options){ .shadow_stack = true };
	entry = place(program, "shape_slides_past_frame")->by_sites.sites.items;
	assert_int_equal(entry->address, entry->body_address);
	program->options.shadow_stack = false;
}

static void tail_jumps_name_their_destinations(void **state)
{
	const site_list *sites = &place(*state, "shape_tail")->by_sites.sites;
	struct site first = { 0 }, last = { 0 };
	size_t count = 0;

	vec_for_each(site, sites)
		if (site->role == SITE_TAIL_JUMP)
			*(count++ ? &last : &first) = *site;
	assert_int_equal(count, 2);
	assert_int_equal(first.destination.address, address_of(*state, "shape_helper"));
	assert_int_equal(first.condition, 4); /* equal */
	assert_string_equal(last.destination.import, "labs");
}

static void missing_methods_have_reasons(void **state)
{
	assert_mentions(place(*state, "shape_loops_to_entry")->by_uretprobe.unavailable, "entry");
	assert_mentions(place(*state, "odd_notrack_exit")->by_sites.unavailable, "notrack");
	assert_mentions(place(*state, "odd_return_as_jump")->by_sites.unavailable, "stack pointer");
	assert_mentions(place(*state, "odd_data_and_jump")->by_sites.unavailable, "data");
	assert_mentions(place(*state, "odd_switches_stack")->sites_warning, "switches stacks");
}

static void what_is_no_entry_is_refused(void **state)
{
	uint64_t leaf = address_of(*state, "shape_leaf");

	assert_mentions(place_at(*state, leaf + 1)->refusal, "inside an instruction");
	assert_mentions(place_at(*state, leaf + 3)->refusal, "middle of a function");
	assert_mentions(place_at(*state, 8)->refusal, "not in the file's code");
	assert_mentions(place(*state, "shape_split.cold")->refusal, "cold part");
	assert_mentions(place(*state, "_start")->refusal, "program starts");
	assert_mentions(place(*state, "odd_signal_return")->refusal, "signal trampoline");
	assert_mentions(place(*state, "odd_unbounded")->refusal, "size 0");
	assert_mentions(place(*state, "odd_vex_only")->refusal, "VEX");
	assert_mentions(place(*state, "thunk_return")->refusal, "thunk");
}

static __attribute__((used)) long (*choose_shape(void))(long)
{
	return shape_argument ? shape_leaf : shape_slides;
}

static void a_resolver_gives_its_choices(void **state)
{
	struct program *program = *state;
	uint64_t leaf = address_of(program, "shape_leaf");
	uint64_t slides = address_of(program, "shape_slides");
	auto_vec address_list found = { 0 };

	assert_int_equal(
		ifunc_candidates(&program->code, address_of(program, "choose_shape"), &found), 0);
	assert_int_equal(found.count, 2);
	assert_true((found.items[0] == leaf && found.items[1] == slides) ||
		    (found.items[0] == slides && found.items[1] == leaf));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sites_are_where_marked),
		cmocka_unit_test(only_sites_slide_past_a_frame),
		cmocka_unit_test(options_hold_the_entry_back),
		cmocka_unit_test(tail_jumps_name_their_destinations),
		cmocka_unit_test(missing_methods_have_reasons),
		cmocka_unit_test(what_is_no_entry_is_refused),
		cmocka_unit_test(a_resolver_gives_its_choices),
	};

	return cmocka_run_group_tests(tests, load_program, free_program);
}
