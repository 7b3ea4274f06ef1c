// SPDX-License-Identifier: MIT
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "analysis/matching.h"
#include "base/cleanup.h"

/* cmocka has a fail() of its own. */
#undef fail
#include <cmocka.h>

static void names_lose_what_a_rebuild_may_change(void **state)
{
	static char *const cases[][2] = {
		{ "f.isra.0.constprop.12", "f" },
		{ "f.argprom", "f" },
		{ "f.argprom.argelim.llvm.7", "f" },
		{ "f.part.3.isra.0", "f.part" },
		{ "f.isra.0.cold", "f.cold" },
		{ "maps.clone", "maps.clone" },
		{ "maps.clone.func1", "maps.clone.func1" },
		{ "main.f.func1.2", "main.f.func1.2" },
		{ "m::f::h0123456789abcdef", "m::f" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct captured_function function = { .label = cases[i][0], .facts.file = "/a" };
		struct capture capture = { .functions = { &function, 1, 1 } };
		const struct side_captures sides[SIDE_COUNT] = { { &capture, 1 } };
		auto_cleanup(matching_free) struct matching matching = { 0 };

		assert_int_equal(matching_build(sides, &matching), 0);
		assert_string_equal(matching.sightings.items[0].name, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_lose_what_a_rebuild_may_change),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
