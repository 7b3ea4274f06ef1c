/* SPDX-License-Identifier: MIT */
#pragma once

#include "symbols/frame_row.h"
#include "symbols/go_table.h"

/*
 * Go has no .eh_frame, but its runtime's table gives the depth of the stack at each instruction.
 * `functions` is from go_table_read(). False if the address is in none of them.
 */
bool go_frame_row(const struct object *object, const go_function_list *functions, uint64_t address,
		  struct frame_row *row);
