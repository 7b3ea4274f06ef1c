/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/reader.h"

/* Reads the JSON in `fd` into `capture`. `path` names the file in messages. */
int manifest_parse(int fd, const char *path, struct capture *capture, struct error *err);
