/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/reader.h"

/* Reads and checks the files that all functions share: the strings and the slowest calls. */
int shared_files_load(struct capture *capture, struct error *err);
