/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

/* Whether this processor and kernel let a program have a shadow stack. True when in doubt. */
bool arch_offers_shadow_stacks(void);
