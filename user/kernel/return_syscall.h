/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

/*
 * From Linux 6.11 the uretprobe trampoline makes a system call ("uprobe: Add uretprobe syscall to
 * speed up return probe"), which keeps shadow stacks in step but which a seccomp filter could deny
 * until "seccomp: passthrough uretprobe systemcall without filtering". Each of these may fork.
 */
bool uretprobe_uses_syscall(void);
bool uretprobe_survives_seccomp(void);
