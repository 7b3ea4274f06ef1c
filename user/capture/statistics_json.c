// SPDX-License-Identifier: MIT
#include "capture/statistics_json.h"

#include <ctype.h>
#include <inttypes.h>

#include "capture/format.h"
#include "capture/json_values.h"

/* One string of "BUCKET:COUNT" pairs parses in a fraction of the memory of nested lists. */
static json_t *buckets_to_json(const struct distribution *distribution)
{
	auto_free char *text = NULL;
	const char *separator = "";
	size_t length = 0;
	FILE *to = open_memstream(&text, &length);
	bool failed = false;
	uint64_t count;

	if (!to)
		return NULL;
	for (unsigned int i = 0; (count = distribution_next_bucket(distribution, &i)); i++) {
		failed |= fprintf(to, "%s%u:%" PRIu64, separator, i, count) < 0;
		separator = " ";
	}
	return fclose(to) || failed ? NULL : json_string(text);
}

json_t *distribution_to_json(const struct distribution *distribution)
{
	const struct json_member members[] = {
		{ "count", json_exact(distribution->count) },
		{ "total", json_exact(distribution->total) },
		{ "sumOfSquares", json_exact(distribution->squares) },
		{ "min", json_exact(distribution->min) },
		{ "max", json_exact(distribution->max) },
		{ "buckets", buckets_to_json(distribution) },
	};

	return json_from_members(members);
}

json_t *statistics_flags_to_json(const struct call_statistics *statistics)
{
	struct json_member members[ROW_FLAG_COUNT];

	for (int bit = 0; bit < ROW_FLAG_COUNT; bit++) {
		members[bit].key = row_flag_names[bit];
		members[bit].value = json_exact(statistics->flagged[bit]);
	}
	return json_from_members(members);
}

json_t *statistics_to_json(const struct call_statistics *statistics)
{
	const struct json_member members[] = {
		{ "calls", json_exact(statistics->calls) },
		{ "raised", json_exact(statistics->raised) },
		{ "flagged", statistics_flags_to_json(statistics) },
		{ "splitWallNs", json_exact(statistics->split_wall) },
		{ "runqueueNs", json_exact(statistics->runqueue) },
		{ "blockedNs", json_exact(statistics->blocked) },
		{ "wallNs", distribution_to_json(&statistics->wall) },
		{ "cpuNs", distribution_to_json(&statistics->cpu) },
	};

	return json_from_members(members);
}

static bool take_number(const char **text, char terminator, uint64_t *number)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	*number = strtoull(*text, &end, 10);
	*text = *end ? end + 1 : end;
	return *end == terminator || !*end;
}

static int read_buckets(const struct fields *fields, struct distribution *distribution)
{
	const char *text = field_text(fields, "buckets", REQUIRED);
	uint64_t lowest = bucket_of(distribution->min);
	uint64_t highest = bucket_of(distribution->max);
	uint64_t left = distribution->count;
	wide_sum least_total = 0;
	wide_sum most_total = 0;
	bool valid = true;

	while (text && *text) {
		uint64_t bucket;
		uint64_t count;

		valid = take_number(&text, ':', &bucket) && take_number(&text, ' ', &count) &&
			count && count <= left && bucket >= lowest && bucket <= highest &&
			(left < distribution->count || bucket == lowest) &&
			(count < left || bucket == highest);
		if (!valid)
			break;
		if (distribution_add_to_bucket(distribution, bucket, count))
			return -ENOMEM;
		least_total += (wide_sum)bucket_start(bucket) * count;
		most_total += (wide_sum)(bucket_start(bucket + 1) - 1) * count;
		lowest = bucket + 1;
		left -= count;
	}
	if (!valid || left || distribution->total < least_total || distribution->total > most_total)
		fields_reject(fields, "buckets", "do not agree with count, total, min and max");
	return 0;
}

static bool moments_agree(const struct distribution *distribution)
{
	double total = (double)distribution->total;
	double squares = (double)distribution->squares;
	wide_sum count = distribution->count;

	if (!count)
		return !distribution->total && !distribution->squares;
	return distribution->total >= count * distribution->min &&
	       distribution->total <= count * distribution->max &&
	       squares <= total * (double)distribution->max * (1 + 1e-9) &&
	       distribution->squares >= distribution->total / count *
						(distribution->total + distribution->total % count);
}

int distribution_from_json(const struct fields *parent, const char *key, uint64_t most,
			   struct distribution *distribution)
{
	struct fields fields = field_object(parent, key, REQUIRED);

	distribution->count = field_count(&fields, "count", REQUIRED);
	distribution->total = field_sum(&fields, "total", REQUIRED);
	distribution->squares = field_sum(&fields, "sumOfSquares", REQUIRED);
	distribution->min = field_count(&fields, "min", REQUIRED);
	distribution->max = field_count(&fields, "max", REQUIRED);
	if (distribution->count > most)
		fields_reject(&fields, "count", "is more than the calls it is taken from");
	if (!moments_agree(distribution))
		fields_reject(&fields, NULL,
			      "has a total, sumOfSquares, min and max that disagree");
	return read_buckets(&fields, distribution);
}

static uint64_t read_share(const struct fields *fields, const char *key, uint64_t calls)
{
	uint64_t count = field_count(fields, key, REQUIRED);

	if (count > calls)
		fields_reject(fields, key, "is more than callsSeen");
	return count;
}

int statistics_from_json(const struct fields *fields, uint64_t calls,
			 struct call_statistics *statistics)
{
	struct fields flagged = field_object(fields, "flagged", REQUIRED);

	statistics->calls = field_count(fields, "calls", REQUIRED);
	if (statistics->calls != calls)
		fields_reject(fields, "calls", "differs from callsSeen");
	statistics->raised = read_share(fields, "raised", calls);
	for (int bit = 0; bit < ROW_FLAG_COUNT; bit++)
		statistics->flagged[bit] = read_share(&flagged, row_flag_names[bit], calls);
	statistics->split_wall = field_sum(fields, "splitWallNs", REQUIRED);
	statistics->runqueue = field_sum(fields, "runqueueNs", REQUIRED);
	statistics->blocked = field_sum(fields, "blockedNs", REQUIRED);
	if (distribution_from_json(fields, "wallNs", calls, &statistics->wall))
		return -ENOMEM;
	if (statistics->split_wall > statistics->wall.total)
		fields_reject(fields, "splitWallNs", "is more than the total wall time");
	return distribution_from_json(fields, "cpuNs", statistics->wall.count, &statistics->cpu);
}
