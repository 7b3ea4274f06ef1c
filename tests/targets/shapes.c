// SPDX-License-Identifier: MIT
/* Calls each function of shapes.h with 1, 2 and 3, and fails if one gives a wrong result. */
#include <stdio.h>

#include "shapes.h"

static long (*const shapes[])(long) = {
	shape_leaf,
	shape_slides,
	shape_slides_past_frame,
	shape_long_nop,
	shape_locks,
	shape_keeps_rbx,
	shape_inner_loop,
	shape_lands_near,
	shape_lands_far,
	shape_jumps_near,
	shape_jumps_far,
	shape_label_in_data,
	shape_loops_to_entry,
	shape_tail,
	shape_tail_by_pointer,
	shape_falls,
	shape_switch,
	shape_computed_goto,
	shape_dynamic_frame,
	shape_call_never_returns,
	shape_data_follows,
	shape_split,
	shape_thunks,
	shape_dead_end,
	shape_checks_and_falls,
};

int main(void)
{
	for (size_t i = 0; i < sizeof(shapes) / sizeof(shapes[0]); i++) {
		for (shape_argument = 1; shape_argument <= 3; shape_argument++) {
			if (shapes[i](shape_argument) != shape_argument) {
				fprintf(stderr, "shape %zu is wrong for %ld\n", i, shape_argument);
				return 1;
			}
		}
	}
	return 0;
}
