/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * The length of `name` without the suffixes that compilers give to copies and parts of a function.
 */
size_t name_base_length(const char *name);

/* For the name of a cold part, the length of its parent's name, which starts it. Otherwise 0. */
size_t name_parent_length(const char *name);

uint64_t name_hash(const char *name, size_t length);
