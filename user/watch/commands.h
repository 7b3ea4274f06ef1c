/* SPDX-License-Identifier: MIT */
#pragma once

#include <pwd.h>

#include "base/vec.h"
#include "watch/messages.h"
#include "watch/watch.h"

/* The runs of --exec. None is ever waited for. */

#define MAX_COMMANDS_RUNNING 8
#define MAX_COMMANDS_WAITING 64

struct running_command {
	pid_t pid;   /* and its process group */
	int capture; /* locked against pruning */
	char *path;
	int64_t deadline_ns; /* on the schedule's clock */
	bool was_killed;
};

struct commands {
	const struct watch_options *options;
	struct messages *messages;
	struct passwd account; /* pw_name is NULL without --user */
	VEC(struct running_command) running;
	VEC(char *) waiting; /* paths, oldest first */
	uint64_t succeeded;
	uint64_t failed;
	uint64_t skipped;
};

int commands_init(struct commands *commands, const struct watch_options *options,
		  struct messages *messages, struct error *err);

/* Leaves those that are running to run on. */
void commands_free(struct commands *commands);

/* Runs the command for this capture, now or when there is room. */
void commands_submit(struct commands *commands, const char *path);

/* Reaps, kills and starts what is due. Returns true if one has ended. */
bool commands_tend(struct commands *commands, int64_t now_ns);

/* When commands_tend() is next due even without SIGCHLD, or INT64_MAX. */
int64_t commands_deadline_ns(const struct commands *commands);

/* Gives up those that are waiting, and says what is left. */
void commands_abandon(struct commands *commands);
