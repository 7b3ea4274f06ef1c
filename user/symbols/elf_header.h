/* SPDX-License-Identifier: MIT */
#pragma once

#include <elf.h>

#include "base/error.h"

/* Fails with -ENOEXEC, saying what the file is, unless it is an x86-64 program or library. */
int elf_header_check(const Elf64_Ehdr *header, const char *path, struct error *err);
