/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recording.h"

/*
 * Whether a row that was added is still in its ring or among the slowest. Only its times and flags
 * are used. One that ended just when the ring's oldest did counts as there.
 */
bool recording_keeps_row(const struct recording *recording, size_t function, const struct row *row);
