/* SPDX-License-Identifier: MIT */
#pragma once

#include <elf.h>
#include <stdbool.h>

#include "base/error.h"

/*
 * Fails with -ENOEXEC, saying what the file is, unless it is x86-64 ELF, and `loadable` if asked.
 */
int elf_header_check(const Elf64_Ehdr *header, bool loadable, const char *path, struct error *err);
