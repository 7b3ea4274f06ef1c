/* SPDX-License-Identifier: MIT */
#pragma once

/* What tables put beside a figure, and the notes under them explain. */
#define MARK_NEAR_COST "!"
#define MARK_PARTIAL "*"
#define MARK_RANK_IN_DOUBT "?"
#define MARK_MORE_COST "+"
#define MARK_ESTIMATE "~"
