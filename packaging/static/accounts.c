// SPDX-License-Identifier: MIT
/* NSS would load the machine's libraries into a program with another libc, so only files count. */
#include "record/target/accounts.h"

#include <grp.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/units.h"

#define USERS "/etc/passwd"
#define GROUPS "/etc/group"

/* By `name`, or if that is NULL by `uid`. */
static const struct passwd *find_in_file(const char *name, uint64_t uid)
{
	auto_fclose FILE *file = fopen(USERS, "re");
	const struct passwd *account;

	while (file && (account = fgetpwent(file)))
		if (name ? !strcmp(account->pw_name, name) : account->pw_uid == uid)
			return account;
	return NULL;
}

const struct passwd *account_find(const char *user, struct error *err)
{
	const struct passwd *account = find_in_file(user, 0);
	struct error ignored;
	uint64_t uid;

	if (!account && !parse_count(user, 0, UINT32_MAX - 1, &uid, &ignored))
		account = find_in_file(NULL, uid);
	if (!account)
		error_set(err,
			  "there is no user '%s' in " USERS ", the only place where a static uprof "
			  "looks; give --user one from there, or install uprof's package",
			  user);
	return account;
}

static bool has_member(const struct group *group, const char *name)
{
	for (char **member = group->gr_mem; *member; member++)
		if (!strcmp(*member, name))
			return true;
	return false;
}

int account_join_groups(const struct passwd *account)
{
	auto_fclose FILE *file = fopen(GROUPS, "re");
	auto_free gid_t *ids = calloc(NGROUPS_MAX, sizeof(*ids));
	const struct group *group;
	size_t count = 0;

	if (!ids)
		return -1;
	ids[count++] = account->pw_gid;
	while (file && count < NGROUPS_MAX && (group = fgetgrent(file)))
		if (group->gr_gid != account->pw_gid && has_member(group, account->pw_name))
			ids[count++] = group->gr_gid;
	return setgroups(count, ids);
}
