// SPDX-License-Identifier: MIT
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/format.h"
#include "plan/plan.h"

static void assert_refused_at(const char *column, unsigned int caret)
{
	struct probe_request request = { .pattern = "f", .arguments = { column }, 1 };
	struct plan_options options = { .requests = &request, .request_count = 1 };
	struct plan *plan;
	struct error err;

	assert_int_equal(plan_create(&options, &plan, &err), -EINVAL);
	assert_string_equal(err.quote, column);
	assert_int_equal(err.caret, caret);
}

static void a_fault_is_pointed_at(void **state)
{
	(void)state;
	assert_refused_at("arg0", 4);
	assert_refused_at("x=arg0 +", 8);
	assert_refused_at("x=arg0 / 2", 7);
	assert_refused_at("x=(arg0", 7);
	assert_refused_at("x=u7(arg0)", 2);
	assert_refused_at("x=1+str(arg0)", 4);
	assert_refused_at("x=str(arg0)==\"a", 13);
	assert_refused_at("x=0x10000000000000000", 2);
	assert_refused_at("x=u32(ret)==-1", 12);
}

static void base_columns_are_reserved(void **state)
{
	(void)state;
	for (size_t i = 0; i < ROW_COLUMNS; i++) {
		auto_free char *column = text_format("%s=1", base_column_names[i]);

		assert_refused_at(column, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_fault_is_pointed_at),
		cmocka_unit_test(base_columns_are_reserved),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
