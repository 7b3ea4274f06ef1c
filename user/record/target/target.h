/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/procfs.h"

/* Running processes, as /proc shows them. */

/* Fails unless /proc shows our own pid namespace. */
int target_check_proc(struct error *err);

/* Returns a pidfd, which tells the process from a later one with its pid. */
int target_open(pid_t pid, struct error *err);
bool target_has_exited(int pidfd);

/* Whether no process has this pid now, not even a zombie. */
bool target_is_gone(pid_t pid);

/* Whether something, such as gdb, is attached to it with ptrace. */
bool target_is_debugged(pid_t pid);

/* Its name as ps shows it. */
void target_read_name(pid_t pid, char *name, size_t size);

/* Appends the children of `parent`, other than uprof itself. */
int target_list_children(pid_t parent, pid_list *children);
