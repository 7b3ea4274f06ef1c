/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/fields.h"
#include "capture/reader.h"

/* Reads the entry under the function's label. Leaves faults in `timing`; returns 0 or -ENOMEM. */
int entry_parse(const struct fields *timing, const struct capture *capture,
		struct captured_function *function);
