/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#include "capture/reader.h"

/* What the scripts in html/ draw. Each gives the caller a new reference, unless it fails. */
int html_data_build(const struct capture *capture, json_t **data, struct error *err);
int html_flame_build(const struct capture *capture, json_t **flame, struct error *err);
