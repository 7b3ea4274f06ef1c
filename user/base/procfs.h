/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

/* /proc/PID/`entry` for reading, or NULL. */
FILE *procfs_open(pid_t pid, const char *entry);

/* A number in /proc/PID/stat, counted from 1 as in proc(5); 0 if it cannot be read. */
uint64_t procfs_stat_field(pid_t pid, int number);

/* How far its time namespace puts CLOCK_MONOTONIC ahead of the host's, which BPF and perf read. */
int64_t procfs_clock_offset_ns(pid_t pid);
