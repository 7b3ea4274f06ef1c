/* SPDX-License-Identifier: MIT */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#include "base/vec.h"

typedef VEC(pid_t) pid_list;

/* Returned by value, so that `procfs_path(pid, "exe").text` can be an argument. */
struct procfs_path {
	char text[64];
};

struct procfs_path procfs_path(pid_t pid, const char *entry);

/* Names the very file that `fd` has open, whatever its own name now means. */
struct procfs_path procfs_descriptor_path(int fd);

/* /proc/PID/`entry` for reading, or NULL. */
FILE *procfs_open(pid_t pid, const char *entry);

/* A number in /proc/PID/stat, counted from 1 as in proc(5); 0 if it cannot be read. */
uint64_t procfs_stat_field(pid_t pid, int number);

/* How far its time namespace puts CLOCK_MONOTONIC ahead of the host's, which BPF and perf read. */
int64_t procfs_clock_offset_ns(pid_t pid);

/* A process's or a thread's name, as ps shows it. False, with an empty name, if it is gone. */
bool procfs_read_name(pid_t id, char *name, size_t size);

/* The next id in a listing of /proc or /proc/PID/task; 0 at its end, or if it is NULL. */
pid_t procfs_next_id(DIR *listing);
