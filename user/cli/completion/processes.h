/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/types.h>

#include "cli/completion/offers.h"

/* Every process that runs a program, with its name. */
void offer_processes(struct offers *offers);

/* The process that a number, `$(pidof NAME)` or `$(pgrep NAME)` stands for; or 0. */
pid_t process_meant_by(const char *word);

/* Its program's likely path, from what /proc shows to any user; or NULL. The caller frees it. */
char *process_guess_program(pid_t pid);
