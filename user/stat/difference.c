// SPDX-License-Identifier: MIT
#include "stat/difference.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

/* What one side says of one measure of one command. */
struct evidence {
	VEC(struct run) runs;
	double mean;
	bool has_zero;
	bool is_doubtful;
	bool modes_differ;
};

int difference_add(struct difference *difference, enum diff_side side, const char *path,
		   struct error *err)
{
	saved_list *results = &difference->results[side];
	struct saved_result *added;
	int status;

	if (vec_push(results, (struct saved_result){ 0 }))
		return fail_no_memory(err);
	added = &results->items[results->count - 1];
	status = saved_result_load(path, added, err);
	for (const struct saved_result *other = results->items; !status && other < added; other++)
		if (other->file.st_dev == added->file.st_dev &&
		    other->file.st_ino == added->file.st_ino)
			return fail(
				err, -EINVAL,
				"%s is given twice on one side, which would hide the noise between runs; give it once",
				path);
	return status;
}

static const struct saved_command *find_command(const struct saved_result *result, const char *name)
{
	vec_for_each(command, &result->commands)
		if (!strcmp(command->name, name))
			return command;
	return NULL;
}

static const struct saved_measure *find_measure(const struct saved_command *command,
						const char *name)
{
	for (size_t i = 0; command && i < command->measures.count; i++)
		if (!strcmp(command->measures.items[i].name, name))
			return &command->measures.items[i];
	return NULL;
}

static bool is_exact(const struct saved_measure *measure)
{
	return measure->kind == MEASURE_CALLGRIND || measure->kind == MEASURE_TEXT;
}

static int add_values(const struct saved_measure *measure, bool as_one, struct evidence *evidence)
{
	double sum = 0, squares = 0;

	vec_for_each(value, &measure->values) {
		double logarithm = log(fmax(*value, 1));

		sum += logarithm;
		squares += logarithm * logarithm;
		evidence->has_zero |= !*value;
		if (!as_one && vec_push(&evidence->runs, (struct run){ logarithm, 0, 1 }))
			return -ENOMEM;
	}
	if (!as_one)
		return 0;
	return vec_push(&evidence->runs, run_of_logs(sum, squares, measure->values.count));
}

static int gather(const struct difference *difference, enum diff_side side, const char *command,
		  const struct saved_measure *like, struct evidence *evidence)
{
	double count = 0;

	vec_for_each(result, &difference->results[side]) {
		const struct saved_measure *measure =
			find_measure(find_command(result, command), like->name);

		if (!measure)
			continue;
		evidence->is_doubtful |= measure->is_doubtful;
		evidence->modes_differ |= measure->is_user_only != like->is_user_only;
		vec_for_each(value, &measure->values)
			evidence->mean += (*value - evidence->mean) / ++count;
		if (add_values(measure, difference->by_result, evidence))
			return -ENOMEM;
	}
	return 0;
}

static struct compared_measure judge(const struct saved_measure *measure,
				     const struct evidence sides[SIDE_COUNT], size_t tests)
{
	const struct evidence *base = &sides[SIDE_BASE], *new = &sides[SIDE_NEW];
	struct compared_measure compared = { measure, .verdict = VERDICT_CANNOT_TELL };
	struct change *change = &compared.change;

	*change = (struct change){ base->mean, new->mean, NAN, NAN, NAN, false };
	if (!base->runs.count || !new->runs.count) {
		change->after = NAN;
		compared.note = "the new side did not measure it";
	} else if (base->modes_differ || new->modes_differ) {
		compared.note = "one side counted user mode only";
	} else if (base->is_doubtful || new->is_doubtful) {
		compared.note = "a side has only a bound";
	} else if (!base->mean && !new->mean) {
		*change = (struct change){ 0 };
	} else if (base->has_zero || new->has_zero) {
		compared.note = "a run counted 0, which has no ratio";
	} else {
		*change = change_between((struct runs){ base->runs.items, base->runs.count },
					 (struct runs){ new->runs.items, new->runs.count }, tests);
		if (is_exact(measure) && !change->noise_is_measured)
			change->low_percent = change->high_percent = change->percent;
		if (isnan(change->low_percent))
			compared.note = "one run gives no interval";
	}
	if (!compared.note)
		compared.verdict = change_verdict(change);
	return compared;
}

static bool has_measure(const struct compared_command *command, const char *name)
{
	vec_for_each(compared, &command->measures)
		if (!strcmp(compared->measure->name, name))
			return true;
	return false;
}

static int list_measures(const struct difference *difference, struct compared_command *command)
{
	for (int side = 0; side < SIDE_COUNT; side++)
		vec_for_each(result, &difference->results[side]) {
			const struct saved_command *saved =
				find_command(result, command->names[side]);

			command->has_failed |= saved && saved->has_failed;
		}
	vec_for_each(result, &difference->results[SIDE_BASE]) {
		const struct saved_command *saved = find_command(result, command->names[SIDE_BASE]);

		if (!saved || command->has_failed)
			continue;
		vec_for_each(measure, &saved->measures)
			if (!has_measure(command, measure->name) &&
			    vec_push(&command->measures,
				     (struct compared_measure){ .measure = measure }))
				return -ENOMEM;
	}
	return 0;
}

static int compare_command(const struct difference *difference, struct compared_command *command,
			   size_t tests)
{
	int status = 0;

	vec_for_each(compared, &command->measures) {
		struct evidence sides[SIDE_COUNT] = { 0 };

		for (enum diff_side side = 0; !status && side < SIDE_COUNT; side++)
			status = gather(difference, side, command->names[side], compared->measure,
					&sides[side]);
		*compared = judge(compared->measure, sides, tests);
		vec_free(&sides[SIDE_BASE].runs);
		vec_free(&sides[SIDE_NEW].runs);
	}
	return status;
}

static size_t position_of(const text_list *names, const char *name)
{
	size_t at = 0;

	while (at < names->count && strcmp(names->items[at], name) != 0)
		at++;
	return at;
}

static int list_names(const saved_list *results, text_list *names)
{
	vec_for_each(result, results)
		vec_for_each(command, &result->commands)
			if (position_of(names, command->name) == names->count &&
			    vec_push(names, command->name))
				return -ENOMEM;
	return 0;
}

/* By name; but if each side has just one command, those are the two to compare. */
static int match(struct difference *difference)
{
	auto_vec text_list base = { 0 };
	auto_vec text_list new = { 0 };
	int status = list_names(&difference->results[SIDE_BASE], &base)
			     ?: list_names(&difference->results[SIDE_NEW], &new);

	if (!status && base.count == 1 && new.count == 1)
		return vec_push(
			&difference->commands,
			(struct compared_command){ .names = { base.items[0], new.items[0] } });
	vec_for_each(name, &base)
		if (!status && position_of(&new, *name) < new.count)
			status = vec_push(&difference->commands,
					  (struct compared_command){ .names = { *name, *name } });
		else if (!status)
			status = vec_push(&difference->unmatched[SIDE_BASE], *name);
	vec_for_each(name, &new)
		if (!status && position_of(&base, *name) == base.count)
			status = vec_push(&difference->unmatched[SIDE_NEW], *name);
	return status;
}

static bool conditions_differ(const struct difference *difference)
{
	const struct saved_result *first = difference->results[SIDE_BASE].items;

	for (int side = 0; side < SIDE_COUNT; side++)
		vec_for_each(result, &difference->results[side])
			if (!text_same(result->host, first->host) ||
			    !text_same(result->cpus, first->cpus))
				return true;
	return false;
}

int difference_compare(struct difference *difference, struct error *err)
{
	int status = match(difference);
	bool has_content = false;
	size_t tests = 0;

	difference->conditions_differ = conditions_differ(difference);
	difference->by_result =
		difference->results[SIDE_BASE].count > 1 && difference->results[SIDE_NEW].count > 1;
	vec_for_each(command, &difference->commands) {
		status = status ?: list_measures(difference, command);
		vec_for_each(compared, &command->measures)
			tests += compared->measure->kind != MEASURE_TEXT;
	}
	vec_for_each(command, &difference->commands) {
		status = status ?: compare_command(difference, command, tests ?: 1);
		has_content |= command->has_failed || deciding_measure(command);
	}
	if (status)
		return fail_no_memory(err);
	/* Success would let a check pass that had checked nothing. */
	if (!has_content)
		return fail(
			err, -ENOENT,
			"the two sides have no measured command in common; give both the same --name and --tool");
	return 0;
}

static bool is_size(const struct compared_measure *compared)
{
	return compared->measure->kind >= MEASURE_PEAK;
}

static bool outweighs(const struct compared_measure *later, const struct compared_measure *earlier)
{
	if (is_size(later))
		return false;
	if (later->verdict == VERDICT_SLOWER)
		return earlier->verdict != VERDICT_SLOWER ||
		       later->change.percent > earlier->change.percent;
	return later->measure->kind == MEASURE_CALLGRIND && earlier->verdict == VERDICT_CANNOT_TELL;
}

const struct compared_measure *deciding_measure(const struct compared_command *command)
{
	const struct compared_measure *deciding = NULL;

	vec_for_each(compared, &command->measures)
		if (!isnan(compared->change.after) && (!deciding || outweighs(compared, deciding)))
			deciding = compared;
	return deciding;
}

void difference_free(struct difference *difference)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		vec_for_each(result, &difference->results[side])
			saved_result_free(result);
		vec_free(&difference->results[side]);
		vec_free(&difference->unmatched[side]);
	}
	vec_for_each(command, &difference->commands)
		vec_free(&command->measures);
	vec_free(&difference->commands);
}
