/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/loops.h"
#include "output/page.h"

/* `report --iterations`. Both return 0 or -ENOMEM. */
int iterations_print_text(const struct page *page, const struct loops *loops);
int iterations_print_json(FILE *to, const struct loops *loops);

/* Opens a turn's object. A comma must come next. */
void iterations_put_turn_head(FILE *to, const struct loops *loops, const struct turns *turns,
			      const struct turn *turn);

/* `report --iteration N`, from each capture that retains it. `loops` needs only its turns. */
int turn_print(FILE *to, const struct loops *loops, int64_t number, bool json, struct error *err);
