// SPDX-License-Identifier: MIT
#include "record/budget/cost_warning.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "record/governor/target_cpu.h"

#define WARNING_SHARE 0.1
/* Calibration is too rough to tell what little is left beyond this. */
#define HIGHEST_SHARE 0.9
#define LOOK_INTERVAL_NS (90 * NS_PER_MS)
/* With very many functions, looking must not become the reader's main work. */
#define INTERVAL_PER_FUNCTION_NS (50 * NS_PER_US)

struct function_cost {
	uint64_t entered;
	double added_ns; /* since the last look */
};

struct cost_warning {
	VEC(struct function_cost) costs;
	struct last_second spent;
	struct target_cpu cpu;
	int64_t looked_ns;
	bool has_warned;
};

/* What was spent since the last look. */
struct spending {
	double total_ns;
	double most_ns;
	size_t dearest;
};

static bool have_costs(struct cost_warning *warning, size_t count)
{
	while (warning->costs.count < count)
		if (vec_push(&warning->costs, (struct function_cost){ 0 }))
			return false;
	return true;
}

void cost_warning_add(struct session *session, size_t function, double cost_ns)
{
	if (session->cost_warning && have_costs(session->cost_warning, function + 1))
		session->cost_warning->costs.items[function].added_ns += cost_ns;
}

/* From the kernel side's counts, as filtered and lost calls cost too. */
static struct spending look(struct session *session)
{
	size_t count = session->functions.count;
	auto_free struct call_counts *counts = calloc(count + 1, sizeof(*counts));
	struct spending spending = { 0 };

	if (!counts || !have_costs(session->cost_warning, count) ||
	    tables_read_counts(session->tracer, counts, count))
		return spending;
	for (size_t i = 0; i < count; i++) {
		struct function_cost *cost = &session->cost_warning->costs.items[i];
		struct probe_cost each = calibration_mean_cost(session, i);
		double spent_ns = cost->added_ns + (double)(counts[i].entered - cost->entered) *
							   (double)each.per_call_ns;

		*cost = (struct function_cost){ .entered = counts[i].entered };
		spending.total_ns += spent_ns;
		if (spent_ns > spending.most_ns) {
			spending.most_ns = spent_ns;
			spending.dearest = i;
		}
	}
	return spending;
}

static bool is_wanted(const struct record_options *options)
{
	return !options->budget_percent && options->request_count;
}

static int start(struct session *session, struct error *err)
{
	session->cost_warning = calloc(1, sizeof(*session->cost_warning));
	if (!session->cost_warning)
		return fail_no_memory(err);
	session->cost_warning->looked_ns = monotonic_ns();
	target_cpu_cores(&session->cost_warning->cpu, session, session->cost_warning->looked_ns);
	return 0;
}

static void warn(double share, const char *dearest)
{
	log_warning(
		"the probes are costing the target an estimated %.0f%%%s of its time, most of it in %s; --budget PERCENT caps that",
		100 * MIN(share, HIGHEST_SHARE), share > HIGHEST_SHARE ? " or more" : "", dearest);
}

static int run(struct session *session, int64_t now_ns, struct error *err)
{
	struct cost_warning *warning = session->cost_warning;
	int64_t interval_ns = now_ns - warning->looked_ns;
	struct spending spending;
	double cores, share_now, share_of_second;

	(void)err;
	if (warning->has_warned || interval_ns < LOOK_INTERVAL_NS ||
	    interval_ns < (int64_t)session->functions.count * INTERVAL_PER_FUNCTION_NS)
		return 0;
	warning->looked_ns = now_ns;
	cores = target_cpu_cores(&warning->cpu, session, now_ns);
	spending = look(session);
	share_now = spending.total_ns / (cores * (double)interval_ns);
	/* After a long stall, only a second's worth of it. */
	spending.total_ns *= (double)MIN(interval_ns, NS_PER_SECOND) / (double)interval_ns;
	share_of_second =
		(double)last_second_add(&warning->spent, now_ns, (int64_t)spending.total_ns) /
		(cores * NS_PER_SECOND);
	if (!spending.total_ns || share_of_second <= WARNING_SHARE)
		return 0;
	warning->has_warned = true;
	/* The second's share has only just passed the mark, however high the cost is by now. */
	warn(MAX(share_now, share_of_second),
	     plan_function(session->plan, spending.dearest)->label);
	return 0;
}

static void close_warning(struct session *session)
{
	struct cost_warning *warning = take_pointer(session->cost_warning);

	if (!warning)
		return;
	vec_free(&warning->costs);
	target_cpu_free(&warning->cpu);
	free(warning);
}

const struct recorder cost_warning_recorder = {
	.is_wanted = is_wanted,
	.start = start,
	.run = run,
	.close = close_warning,
};
