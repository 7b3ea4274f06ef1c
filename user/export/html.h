/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "capture/reader.h"

/* One page that needs nothing else. Its size does not grow with the number of rows. */
int html_export(FILE *to, const struct capture *capture, struct error *err);
