// SPDX-License-Identifier: MIT
#include "analysis/change.h"

#include <math.h>
#include <sys/param.h>

/* Bounds the work. Fewer degrees only widen an interval, here by a few percent at most. */
#define MAX_DEGREES 200
#define BISECTIONS 50

/* P(|t| < sqrt(degrees) * tan(angle)), which is a finite series for whole degrees of freedom. */
static double student_within(double angle, unsigned int degrees)
{
	double cosine = cos(angle);
	bool odd = degrees % 2;
	double term = odd ? cosine : 1;
	double sum = 0;

	for (unsigned int power = odd; power + 2 <= degrees; power += 2) {
		sum += term;
		term *= cosine * cosine * (power + 1) / (power + 2);
	}
	return odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double student_critical(double chance, uint64_t degrees)
{
	unsigned int used = MIN(degrees, MAX_DEGREES);
	double low = 0;
	double high = M_PI_2;

	for (int i = 0; i < BISECTIONS; i++) {
		double middle = (low + high) / 2;

		if (student_within(middle, used) < 1 - chance)
			low = middle;
		else
			high = middle;
	}
	return sqrt(used) * tan(high);
}

struct run run_of_logs(double sum, double squares, uint64_t values)
{
	double count = (double)values;

	return (struct run){
		.log_value = sum / count,
		.log_variance = fmax(squares - sum * sum / count, 0) / fmax(count - 1, 1) / count,
		.values = values,
	};
}

struct side {
	double count;
	double mean;
	double variance; /* of one run */
	uint64_t degrees;
};

static struct side side_of(struct runs runs)
{
	struct side side = { .count = (double)runs.count };
	double within = 0;
	double squares = 0;

	for (size_t i = 0; i < runs.count; i++) {
		side.mean += runs.items[i].log_value / side.count;
		within += runs.items[i].log_variance / side.count;
	}
	for (size_t i = 0; i < runs.count; i++)
		squares += pow(runs.items[i].log_value - side.mean, 2);
	/* Runs that agree better than their own scatter allows do so by luck. */
	side.variance = fmax(runs.count > 1 ? squares / (side.count - 1) : 0, within);
	if (runs.count > 1)
		side.degrees = runs.count - 1;
	else if (runs.items[0].values >= MIN_VALUES_ALONE)
		side.degrees = runs.items[0].values - 1;
	return side;
}

/*
 * Pooling is exact when nothing changed, as both sides then have the same noise. Separate variances
 * give the larger error when the side with fewer runs is the noisier.
 */
static double standard_error(const struct side *a, const struct side *b)
{
	double separate = a->variance / a->count + b->variance / b->count;
	double pooled = ((a->count - 1) * a->variance + (b->count - 1) * b->variance) /
			fmax(a->count + b->count - 2, 1);

	return sqrt(fmax(separate, pooled * (1 / a->count + 1 / b->count)));
}

struct change change_between(struct runs before, struct runs after, size_t tests)
{
	double chance = FALSE_ALARM_PERCENT / 100.0 / (double)tests;
	struct side a = side_of(before);
	struct side b = side_of(after);
	double shift = b.mean - a.mean;
	bool measured = before.count > 1 && after.count > 1;
	double reach = NAN;

	if (a.degrees && b.degrees)
		reach = student_critical(chance, a.degrees + b.degrees) * standard_error(&a, &b);
	if (!measured)
		reach += log1p(ASSUMED_NOISE_PERCENT / 100.0);
	return (struct change){
		.before = exp(a.mean),
		.after = exp(b.mean),
		.percent = 100 * expm1(shift),
		.low_percent = 100 * expm1(shift - reach),
		.high_percent = 100 * expm1(shift + reach),
		.noise_is_measured = measured,
	};
}

void change_allow_for(struct change *change, double bias)
{
	double percent = 100 * bias / change->before;

	change->high_percent += percent;
	change->low_percent -= percent;
	if (change->low_percent < -100)
		change->low_percent = -100;
}

enum verdict change_verdict(const struct change *change)
{
	if (change->low_percent > 0 && change->percent >= MIN_CHANGE_PERCENT)
		return VERDICT_SLOWER;
	if (change->high_percent < 0 && change->percent <= -MIN_CHANGE_PERCENT)
		return VERDICT_FASTER;
	if (change->low_percent >= -NO_CHANGE_PERCENT && change->high_percent <= NO_CHANGE_PERCENT)
		return VERDICT_NO_CHANGE;
	return VERDICT_CANNOT_TELL;
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[VERDICT_COUNT] = {
		[VERDICT_SLOWER] = "slower",
		[VERDICT_FASTER] = "faster",
		[VERDICT_CANNOT_TELL] = "cannot tell",
		[VERDICT_NO_CHANGE] = "no change",
	};

	return names[verdict];
}
