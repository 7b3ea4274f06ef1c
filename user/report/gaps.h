/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/profile.h"
#include "output/page.h"

/* What a capture lacks: calls that were paused, lost, unseen, flagged, open, filtered or unread. */
void gaps_print(const struct page *page, const struct profile *profile);
/* Of those, only the capture's observerErrors. */
void gaps_print_errors(const struct page *page, const struct capture *capture);
