/* SPDX-License-Identifier: MIT */
#pragma once

#include <Zydis/Zydis.h>

#include "arch/arch.h"

/* For arch/ alone. Sets `probe` and `forbidden`; `flow` must be set already. */
void judge_probe_cost(const ZydisDecodedInstruction *raw, struct instruction *instruction);
