// SPDX-License-Identifier: MIT
#include "record/bts_source.h"

#include "kernel/bts.h"

#define DEFAULT_AREA_BYTES (32U << 20)

int bts_source_check(const struct branch_options *options, struct error *err)
{
	return bts_check(options->aux_bytes ?: DEFAULT_AREA_BYTES, err);
}

const struct branch_source bts_source = { .name = "bts" };
