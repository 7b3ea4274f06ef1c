/* SPDX-License-Identifier: MIT */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>

/* Whether a CAP_ constant is in our effective set. */
bool privileges_have(int capability);

bool privileges_allow_bpf(void);
