// SPDX-License-Identifier: MIT
#include "cli/option_values.h"

#include <limits.h>
#include <string.h>
#include <sys/types.h>

#include "base/units.h"
#include "base/vec.h"

bool word_is_number(const char *word)
{
	return *word && !word[strspn(word, "0123456789")];
}

int option_bool(void *field, const char *value, struct error *err)
{
	(void)value, (void)err;
	*(bool *)field = true;
	return 0;
}

int option_string(void *field, const char *value, struct error *err)
{
	if (!*value)
		return fail(err, -EINVAL, "the value is empty");
	*(const char **)field = value;
	return 0;
}

int option_string_list(void *field, const char *value, struct error *err)
{
	VEC(const char *) *list = field;

	if (option_string(&value, value, err))
		return -EINVAL;
	return vec_push(list, value) ? fail_no_memory(err) : 0;
}

int option_pid(void *field, const char *value, struct error *err)
{
	uint64_t pid;

	if (*(pid_t *)field)
		return fail(err, -EINVAL,
			    "it takes one process; add --follow for its children, or use --binary");
	if (parse_count(value, 1, INT_MAX, &pid, err))
		return fail(err, -EINVAL,
			    "'%s' is not a process id; give one number, as ps or pidof shows it",
			    value);
	*(pid_t *)field = (pid_t)pid;
	return 0;
}

int option_duration_ns(void *field, const char *value, struct error *err)
{
	int64_t *ns = field;
	int status = parse_duration(value, ns, err);

	if (!status && !*ns)
		return fail(err, -EINVAL, "'%s' is no time at all; give one above zero", value);
	return status;
}
