/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "plan/body.h"

/* What a function does with the stack beyond its own variables and arguments. */
struct frame_use {
	bool touches_return_address;
	bool reads_frame_chain; /* follows saved frame pointers, or hands out the way to */
	bool leaves_elsewhere;	/* it returns or jumps away with another stack pointer */
	bool loses_track;	/* somewhere, where its return address lies is not known */
};

struct frame_use frame_use_of(const struct body *body);
