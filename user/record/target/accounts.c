// SPDX-License-Identifier: MIT
#include "record/target/accounts.h"

#include <grp.h>

#include "base/units.h"

const struct passwd *account_find(const char *user, struct error *err)
{
	const struct passwd *account = getpwnam(user);
	struct error ignored;
	uint64_t uid;

	if (!account && !parse_count(user, 0, UINT32_MAX - 1, &uid, &ignored))
		account = getpwuid((uid_t)uid);
	if (!account)
		error_set(
			err,
			"there is no user '%s'; give --user a name or id that 'getent passwd' lists",
			user);
	return account;
}

int account_join_groups(const struct passwd *account)
{
	return initgroups(account->pw_name, account->pw_gid);
}
