/* SPDX-License-Identifier: MIT */
#pragma once

#include "export/formats.h"

/* Tells on stderr what the file leaves out, which the file itself cannot. */
void export_say_what_was_written(const struct format *format, const struct material *material);
