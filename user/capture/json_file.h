/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#include "base/error.h"

/*
 * Parses a file as an editor may have saved it. `path` names it in messages, to which the caller
 * adds the remedy, unless memory ran out.
 */
int json_file_load(int fd, const char *path, json_t **value, struct error *err);
