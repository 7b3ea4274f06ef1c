// SPDX-License-Identifier: MIT
#include "record/probes/functions.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "record/probes/overlaps.h"
#include "record/rows/programs.h"
#include "record/rows/spans.h"
#include "record/states/states.h"

#define MAX_WARNINGS_SHOWN 20

_Static_assert((int)STACK_MODE_PLAIN == STACKS_PLAIN &&
		       (int)STACK_MODE_SWITCHED == STACKS_SWITCHED &&
		       (int)STACK_MODE_COPIED == STACKS_COPIED,
	       "the plan's verdict passes to the kernel side as it is");

static void announce_warnings(struct session *session, const struct planned_function *function)
{
	vec_for_each(warning, &function->warnings) {
		if (session->warnings_announced < MAX_WARNINGS_SHOWN)
			log_warning("%s: %s", function->label, *warning);
		else if (session->warnings_announced == MAX_WARNINGS_SHOWN)
			log_warning("more functions have warnings; 'uprof list' shows them all");
		session->warnings_announced++;
	}
}

static void warn_of_shared_iterations(const struct session *session,
				      const struct planned_function *function)
{
	if ((function->sampling.is_step || function->sampling.is_cycle) &&
	    !function->on_goroutine && plan_stack_use(session->plan) != STACKS_PLAIN)
		log_warning(
			"%s: iterations belong to threads, so they are wrong if a coroutine yields inside one",
			function->label);
}

void functions_announce_skipped(struct session *session)
{
	while (session->skipped_announced < plan_skipped_count(session->plan)) {
		const struct skipped_function *skipped =
			plan_skipped(session->plan, session->skipped_announced++);
		const char *path = plan_file(session->plan, skipped->file)->path;

		log_warning("skipped %s in %s: %s", skipped->label, text_base_name(path),
			    skipped->reason);
	}
}

/* Best effort: a jump to a function that did not fit ends its row there, and says so. */
static void publish_entries(struct session *session, const struct planned_function *function)
{
	vec_for_each(site, &function->sites) {
		const struct code_address code = { function->file, site->body_address };

		if (site->role == SITE_ENTRY)
			tables_add_probed_code(session->tracer, &code);
	}
}

static int append_to_queue(struct session *session, size_t index)
{
	session->functions.items[index].queue_position = session->arming_queue.count;
	return vec_push(&session->arming_queue, index);
}

static int queue_function(struct session *session, size_t index)
{
	const struct planned_function *planned = plan_function(session->plan, index);
	struct traced_function *function = &session->functions.items[index];
	bool on_evidence = planned->method == METHOD_URETPROBE && planned->on_evidence;
	const char *overlap = overlaps_claim(session, index);

	function->is_withheld = overlap != NULL;
	if (overlap)
		functions_note_trouble(session, index, overlap);
	function->method = planned->method;
	function->evidence_round =
		on_evidence ? tracer_controls(session->tracer)->revoked_rounds + 1 : 0;
	log_debug("%s: %s, %zu sites (%s)", planned->label, return_method_name(planned->method),
		  planned->sites.count, planned->reason);
	return append_to_queue(session, index);
}

/* A proven function shares its link with others, which are then attached anew. */
static int requeue_uretprobes(struct session *session)
{
	for (size_t i = 0; i < session->functions.count; i++)
		if (session->functions.items[i].method == METHOD_URETPROBE &&
		    append_to_queue(session, i))
			return -ENOMEM;
	return 0;
}

int functions_requeue_revoked(struct session *session, struct error *err)
{
	const struct planned_function *example = NULL;
	enum revocation revocation = REVOKED_EVIDENCE;
	size_t count = 0;

	for (size_t i = 0; i < session->functions.count; i++) {
		const struct planned_function *planned = plan_function(session->plan, i);

		if (session->functions.items[i].method == planned->method)
			continue;
		if (!count++) {
			session->revoked_ns = monotonic_ns();
			tracer_controls(session->tracer)->revoked_rounds++;
		}
		if (!session->functions.items[i].evidence_round)
			revocation = REVOKED_PROOF;
		if (queue_function(session, i))
			return fail_no_memory(err);
		if (!planned->sites.count)
			functions_note_trouble(
				session, i,
				"no longer traced: its uretprobe became unsafe, and its exits cannot be probed");
		example = planned;
	}
	if (revocation == REVOKED_PROOF && requeue_uretprobes(session))
		return fail_no_memory(err);
	if (example && session->is_armed)
		log_status("%zu function%s now use%s exit sites (%s: %s)", count,
			   count == 1 ? "" : "s", count == 1 ? "s" : "", example->label,
			   example->reason);
	return count ? (int)revocation : REVOKED_NOTHING;
}

static int add_function(struct session *session, struct error *err)
{
	size_t index = session->functions.count;
	const struct planned_function *planned = plan_function(session->plan, index);
	int status;

	if (index >= session->function_capacity)
		return fail(
			err, -E2BIG,
			"the patterns match more than the %u functions that there is room for; narrow them",
			session->function_capacity);
	status = spans_take_in_function(session, index, err);
	if (status)
		return status;
	if (vec_reserve(&session->functions, index + 1) ||
	    states_take_in_function(session, index) ||
	    recording_add_function(session->recording, planned->label) ||
	    vec_push(&session->functions, (struct traced_function){ 0 }) ||
	    queue_function(session, index))
		return fail_no_memory(err);
	publish_entries(session, planned);
	announce_warnings(session, planned);
	warn_of_shared_iterations(session, planned);
	return programs_install(session, index, err);
}

int functions_update(struct session *session, struct error *err)
{
	size_t known = session->functions.count;
	int revoked = functions_requeue_revoked(session, err);

	tracer_controls(session->tracer)->stack_mode = plan_stack_use(session->plan);
	if (session->is_armed)
		functions_announce_skipped(session);
	while (revoked >= 0 && session->functions.count < plan_function_count(session->plan)) {
		int status = add_function(session, err);

		if (status)
			return status;
	}
	if (session->is_armed && session->functions.count > known)
		log_status("new code in the target: probing %zu more, from %s on",
			   session->functions.count - known,
			   plan_function(session->plan, known)->label);
	return revoked;
}

void functions_note_trouble(struct session *session, size_t function, const char *trouble)
{
	if (session->functions.items[function].trouble)
		return;
	session->functions.items[function].trouble = trouble;
	if (session->is_armed && session->warnings_announced++ < MAX_WARNINGS_SHOWN)
		log_warning("%s: %s", plan_function(session->plan, function)->label, trouble);
}
