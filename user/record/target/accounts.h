/* SPDX-License-Identifier: MIT */
#pragma once

/* The system's users. A static uprof has no NSS, and takes these from packaging/static/. */

#include <pwd.h>

#include "base/error.h"

/* By name or id, valid until the next such look-up; or NULL. */
const struct passwd *account_find(const char *user, struct error *err);

/* Gives this process the user's supplementary groups. Returns 0, or sets errno. */
int account_join_groups(const struct passwd *account);
