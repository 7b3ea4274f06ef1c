// SPDX-License-Identifier: MIT
#include "record/session/calibration.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/param.h>

#include "arch/specimens.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "record/session/session.h"
#include "symbols/process.h"

/* Medians over short batches, so that a preemption spoils only one. A batch fits any buffer. */
#define BATCHES 15
#define CALLS_PER_BATCH 16

struct address_query {
	uintptr_t address;
	uint64_t file_offset;
};

struct samples {
	int64_t values[BATCHES * CALLS_PER_BATCH];
	size_t count;
};

static int find_in_program(struct dl_phdr_info *program, size_t size, void *context)
{
	struct address_query *query = context;

	(void)size;
	for (int i = 0; i < program->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &program->dlpi_phdr[i];
		uintptr_t distance = query->address - program->dlpi_addr - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && distance < segment->p_filesz)
			query->file_offset = segment->p_offset + distance;
	}
	return 1;
}

static uint64_t own_file_offset(uintptr_t address)
{
	struct address_query query = { .address = address };

	dl_iterate_phdr(find_in_program, &query);
	return query.file_offset;
}

static int add_specimen(struct probe_set *set, struct specimen specimen, uint32_t function)
{
	const union uretprobe_cookie both_ends = { .function = function };
	const union site_cookie entry = { .function = function,
					  .is_entry = true,
					  .entry_condition = CONDITION_ALWAYS };
	const union site_cookie exit = { .exit_kind = EXIT_RETURN,
					 .exit_condition = CONDITION_ALWAYS };
	uint64_t start = own_file_offset((uintptr_t)specimen.call);

	if (set->job == JOB_URETPROBE)
		return probe_set_add(set, start, both_ends.bits);
	if (probe_set_add(set, own_file_offset((uintptr_t)specimen.exit_site), exit.bits))
		return -ENOMEM;
	return probe_set_add(set, start, entry.bits);
}

static void add_sample(struct samples *samples, int64_t value)
{
	if (samples->count < ARRAY_SIZE(samples->values))
		samples->values[samples->count++] = value;
}

static void sample_row(void *samples, const struct record_head *head)
{
	if (head->kind == RECORD_CALL || head->kind == RECORD_SAMPLED_CALL)
		add_sample(samples,
			   (int64_t)(head->end_ns - ((const struct call_record *)head)->start_ns));
}

static int compare_values(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

static int64_t median(struct samples *samples)
{
	qsort(samples->values, samples->count, sizeof(samples->values[0]), compare_values);
	return samples->values[samples->count / 2];
}

static struct probe_cost time_specimen(struct tracer *tracer, struct specimen specimen)
{
	struct samples per_call = { 0 }, in_row = { 0 };

	for (int batch = 0; batch < BATCHES; batch++) {
		int64_t start_ns = monotonic_ns();

		for (int call = 0; call < CALLS_PER_BATCH; call++)
			specimen.call();
		add_sample(&per_call, (monotonic_ns() - start_ns) / CALLS_PER_BATCH);
		buffers_drain(tracer_buffers(tracer), UINT64_MAX, sample_row, &in_row);
	}
	return (struct probe_cost){ .per_call_ns = median(&per_call),
				    .in_row_ns = in_row.count ? median(&in_row) : 0 };
}

static struct probe_cost time_taken(struct tracer *tracer, struct specimen specimen)
{
	struct probe_cost cost = time_specimen(tracer, specimen);

	return cost.in_row_ns ? cost : (struct probe_cost){ 0 };
}

static int64_t time_untaken(struct tracer *tracer, struct specimen specimen)
{
	struct probe_cost cost;

	tracer_controls(tracer)->armed = false;
	cost = time_specimen(tracer, specimen);
	tracer_controls(tracer)->armed = true;
	return cost.per_call_ns;
}

static int measure_method(struct session *session, enum return_method method, int own_file,
			  struct error *err)
{
	auto_cleanup(probe_set_free) struct probe_set set = {
		.job = method == METHOD_SITES ? JOB_SITE : JOB_URETPROBE,
		.file = own_file,
	};
	struct calibration *calibration = &session->calibration;
	int64_t start_ns;
	int status;

	for (int emulated = 0; emulated < 2; emulated++)
		if (add_specimen(&set, arch_specimen(emulated, method), session->function_capacity))
			return fail_no_memory(err);
	if (method == METHOD_SITES &&
	    add_specimen(&set, arch_fast_specimen(), session->function_capacity))
		return fail_no_memory(err);
	start_ns = monotonic_ns();
	status = links_attach(session->tracer, session->link_kind, getpid(), &set,
			      &calibration->links, err);
	calibration->attach_ns = MAX(calibration->attach_ns, monotonic_ns() - start_ns);
	for (int emulated = 0; emulated < 2 && !status; emulated++) {
		struct specimen specimen = arch_specimen(emulated, method);

		calibration->costs[method][emulated] = time_taken(session->tracer, specimen);
		if (method == METHOD_URETPROBE && session->options->budget_percent)
			calibration->untaken_ns[emulated] = time_untaken(session->tracer, specimen);
	}
	if (method == METHOD_SITES && !status)
		calibration->fast_sites = time_taken(session->tracer, arch_fast_specimen());
	return status;
}

/* A uretprobe that would kill a target would kill uprof too, say in a container's filter. */
static bool may_use_uretprobe(const struct kernel_features *features)
{
	struct process_traits traits;
	struct error ignored;

	return !process_read_traits(getpid(), &traits, &ignored) &&
	       (!traits.seccomp || features_have(features, FEATURE_URETPROBE_UNDER_SECCOMP)) &&
	       (!traits.shadow_stack || features_have(features, FEATURE_URETPROBE_ON_SHADOW_STACK));
}

int calibration_measure(struct session *session, struct error *err)
{
	volatile struct controls *controls = tracer_controls(session->tracer);
	auto_close int own_file = open("/proc/self/exe", O_PATH | O_CLOEXEC);
	int status = own_file < 0 ? -errno : tables_add_process(session->tracer, getpid(), false);

	if (status)
		return fail(err, status, "cannot measure the probes' cost on uprof itself: %s",
			    strerror(-status));
	controls->armed = true;
	status = measure_method(session, METHOD_SITES, own_file, err);
	if (!status && may_use_uretprobe(&session->features))
		status = measure_method(session, METHOD_URETPROBE, own_file, err);
	controls->armed = false;
	controls->ignored_pid = getpid();
	tables_remove_process(session->tracer, getpid());
	/* Closing a perf event holds a lock that opening one needs, so those wait for the end. */
	if (session->link_kind != LINK_PERF_EVENT)
		closer_submit(session->closer, &session->calibration.links);
	return status;
}

static bool entry_is_emulated(const struct planned_function *function)
{
	bool emulated = true;

	vec_for_each(site, &function->sites)
		if (site->role == SITE_ENTRY)
			emulated &= site->emulated;
	return emulated;
}

static enum exit_trap dearest_exit(const struct planned_function *function)
{
	vec_for_each(site, &function->sites)
		if (site->role != SITE_ENTRY && !site->emulated)
			return TRAP_STEPPED;
	return TRAP_EMULATED;
}

static struct probe_cost cost_by_sites(const struct calibration *calibration, bool entry_emulated,
				       enum exit_trap exit)
{
	const struct probe_cost *by_entry = calibration->costs[METHOD_SITES];
	struct probe_cost both_alike = entry_emulated ? calibration->fast_sites : by_entry[false];

	if (exit == TRAP_STEPPED)
		return by_entry[entry_emulated];
	if (exit == TRAP_OF_ENTRY)
		return (struct probe_cost){ .per_call_ns = both_alike.per_call_ns / 2 };
	/* A stepped entry makes one trap of each kind, as a specimen has in the other order. */
	if (!entry_emulated)
		both_alike.per_call_ns = MAX(by_entry[true].per_call_ns, both_alike.in_row_ns);
	return both_alike;
}

struct probe_cost calibration_cost_of(const struct calibration *calibration,
				      const struct planned_function *function)
{
	if (function->method == METHOD_SITES)
		return cost_by_sites(calibration, entry_is_emulated(function),
				     dearest_exit(function));
	return calibration->costs[function->method][entry_is_emulated(function)];
}

struct probe_cost calibration_mean_cost(const struct session *session, size_t function)
{
	const struct planned_function *planned = plan_function(session->plan, function);
	const uint64_t *rows = session->functions.items[function].rows_by_trap;
	double count = 0, per_call_ns = 0, in_row_ns = 0;
	bool emulated = entry_is_emulated(planned);

	for (enum exit_trap exit = TRAP_STEPPED; exit < EXIT_TRAP_COUNT; exit++) {
		struct probe_cost cost = cost_by_sites(&session->calibration, emulated, exit);

		count += (double)rows[exit];
		per_call_ns += (double)rows[exit] * (double)cost.per_call_ns;
		in_row_ns += (double)rows[exit] * (double)cost.in_row_ns;
	}
	if (!count)
		return calibration_cost_of(&session->calibration, planned);
	return (struct probe_cost){ (int64_t)(per_call_ns / count), (int64_t)(in_row_ns / count) };
}

/* Under exit sites, the slow specimen takes two single-steps and the fast one none. */
uint32_t calibration_hit_ns(const struct calibration *calibration, bool emulated)
{
	int64_t stepped_ns = calibration->costs[METHOD_SITES][false].per_call_ns / 2;
	int64_t direct_ns = calibration->untaken_ns[true]
				    ?: calibration->costs[METHOD_URETPROBE][true].per_call_ns;

	return emulated ? direct_ns ?: calibration->fast_sites.per_call_ns / 2 : stepped_ns;
}

uint32_t calibration_entry_ns(const struct calibration *calibration,
			      const struct planned_function *function)
{
	bool emulated = entry_is_emulated(function);

	if (function->method == METHOD_URETPROBE && calibration->untaken_ns[emulated])
		return calibration->untaken_ns[emulated];
	return calibration_hit_ns(calibration, emulated);
}

/* Where a return cannot be declined, most of its cost is in the entry's figure. */
uint32_t calibration_return_ns(const struct calibration *calibration)
{
	int64_t whole_ns = calibration->costs[METHOD_URETPROBE][true].per_call_ns;

	if (!whole_ns)
		return calibration_hit_ns(calibration, true);
	return MAX(whole_ns - calibration->untaken_ns[true], 0);
}

int calibration_idle_probe(struct probe_set *set, int *own_file)
{
	struct specimen specimen = arch_specimen(true, METHOD_SITES);

	*own_file = open("/proc/self/exe", O_PATH | O_CLOEXEC);
	*set = (struct probe_set){ .job = JOB_SITE, .file = *own_file };
	return *own_file < 0 ? -errno
			     : probe_set_add(set, own_file_offset((uintptr_t)specimen.call), 0);
}
