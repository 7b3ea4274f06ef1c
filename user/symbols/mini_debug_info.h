/* SPDX-License-Identifier: MIT */
#pragma once

#include "symbols/object.h"

/* Unpacks the ELF file in .gnu_debugdata. Leaves `*unpacked` alone if there is no such section. */
int mini_debug_info_open(const struct object *object, struct object **unpacked, struct error *err);
