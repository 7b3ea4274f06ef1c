/* SPDX-License-Identifier: MIT */
#pragma once

#include "watch/folder.h"

/*
 * What one window left: a capture, with its snapshots inside it. Each is given by its folder's
 * descriptor and name. Only files that a manifest lists are touched, and no link is followed.
 * Functions that return int give a negative errno on failure.
 */

/* Returns the descriptor. */
int stored_open(int parent, const char *name);

/* Fills in what a watcher wrote there under `window->name`; `captures` stays 0 if none did. */
void stored_measure(int fd, struct stored_window *window);

/* Leaves the folder itself, and whatever others have put in it. */
int stored_remove(int fd, const char *name);

/* Removes what a killed writer left. */
void stored_remove_unfinished(int fd);

int stored_give_to(int fd, uid_t user, gid_t group);
