/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/loops.h"
#include "export/page.h"

/* `report --iterations`. Both return 0 or -ENOMEM. */
int text_print_iterations(const struct page *page, const struct loops *loops);
int json_print_iterations(FILE *to, const struct loops *loops);

/* Opens a turn's object. A comma must come next. */
void json_put_turn_head(FILE *to, const struct loops *loops, const struct turns *turns,
			const struct turn *turn);

/* `report --iteration N`, from each capture that retains it. `loops` needs only its turns. */
int turn_report_print(FILE *to, const struct loops *loops, int64_t number, bool json,
		      struct error *err);
