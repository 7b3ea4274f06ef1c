/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/body.h"

/* The straight run of instructions that ends in a `ret`, and what a probe before it foretells. */

/* Whether the instruction only takes the frame down or moves values, and cannot fault or wait. */
bool epilogue_may_hold(const struct body_instruction *at);

/*
 * Describes the return as seen from just before `first`, from which the code runs straight on to a
 * `ret`. False if the registers there do not tell its slot, its value or the caller's registers.
 */
bool epilogue_read(const struct code *code, const struct body_instruction *first, bool on_goroutine,
		   struct epilogue *epilogue);
