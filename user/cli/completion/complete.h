/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * `uprof __complete BEFORE AFTER [BREAKS]`, for the scripts in packaging/completion/. It takes the
 * command line on each side of the cursor, and readline's word breaks. It prints these lines:
 *
 *   1. the kind: words or pids, which follow; or files, folders, captures, users, programs, or
 *      arguments (of the command after --), which the shell finds
 *   2. the start of the current word that stays, such as "--format=" or "libc:"
 *   3. the rest of that word
 *   4. for each offer, between tabs: readline's replacement, the name, and any description
 */
int complete_run(int argc, char **argv);
