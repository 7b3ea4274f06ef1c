// SPDX-License-Identifier: MIT
#include "record/stacks/sampler.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "capture/stack_losses.h"
#include "kernel/sampling_clock.h"
#include "record/stacks/unwinder.h"
#include "record/target/target.h"

#define SWEEP_INTERVAL_NS NS_PER_SECOND
/* However slow a target's stacks are to unwind, rows and signals must not wait. */
#define TURN_NS (20 * NS_PER_MS)
#define LAST_TURN_NS (10 * NS_PER_SECOND)

struct sampled_process {
	pid_t pid;
	uint64_t space_id;
	bool has_ended;
};

struct sampler {
	struct session *session;
	struct stack_copier *copier;
	struct sampling_clock clock;
	struct frame_guides *guides;
	struct stack_store *store;
	struct object *binary;	    /* of --binary, or NULL */
	struct intmap stored_files; /* a code file's number to the store's */
	VEC(struct sampled_process) processes;
	struct stack_losses counted;
	uint64_t count;
	int64_t swept_ns;
	int64_t turn_ends_ns;
	struct unwound_stack unwound;
	struct stack_frame frames[STACK_MAX_FRAMES];
};

static bool is_wanted(const struct record_options *options)
{
	return options->sample_hz;
}

static int open_binary(struct sampler *sampler, const char *path, struct error *err)
{
	int status = object_open_path(path, &sampler->binary, err);

	if (status)
		return status;

	const struct object *object = sampler->binary;

	if (object->position_independent &&
	    (object->soname || (object->needed.count && !object->interpreter)))
		return fail(
			err, -ENOTSUP,
			"--sample finds processes by the program that they run, and %s is a library; give --binary a program, or use --pid",
			path);
	return 0;
}

static uint64_t choose_frequency(uint64_t wanted_hz)
{
	uint64_t most_hz = sampling_clock_most_hz();

	if (wanted_hz > most_hz && wanted_hz != SAMPLE_HZ_MAX)
		log_warning("sampling at %" PRIu64 " Hz, the most that is allowed here", most_hz);
	return wanted_hz < most_hz ? wanted_hz : most_hz;
}

static int open_sampler(struct session *session, struct error *err)
{
	const struct record_options *options = session->options;
	struct stack_copier_options copying = {
		.frame_pointers_alone = options->unwind == UNWIND_FP,
		.buffer_bytes = options->buffer_bytes,
	};
	struct sampler *sampler = session->sampler = calloc(1, sizeof(*sampler));
	int status;

	if (!sampler)
		return fail_no_memory(err);
	sampler->session = session;
	sampler->guides = frame_guides_create();
	sampler->store = stack_store_create();
	if (!sampler->guides || !sampler->store)
		return fail_no_memory(err);
	status = options->binary ? open_binary(sampler, options->binary, err) : 0;
	if (status)
		return status;
	copying.program_inode = sampler->binary ? sampler->binary->identity.inode : 0;
	status = stack_copier_open(session->tracer, &copying, &sampler->copier, err);
	if (!status)
		status = sampling_clock_open(&sampler->clock, choose_frequency(options->sample_hz),
					     features_have(&session->features, FEATURE_CYCLES),
					     stack_copier_program(sampler->copier), err);
	return status ?: address_spaces_open(session, err);
}

static int start_sampler(struct session *session, struct error *err)
{
	struct sampling_clock *clock = &session->sampler->clock;

	log_status("sampling stacks at %" PRIu64 " Hz on %s", clock->frequency_hz, clock->event);
	return sampling_clock_start(clock, err);
}

static int sampler_descriptor(const struct session *session)
{
	return stack_copier_descriptor(session->sampler->copier);
}

static struct sampled_process *find_process(const struct sampler *sampler, pid_t pid)
{
	vec_for_each(process, &sampler->processes)
		if (process->pid == pid)
			return process;
	return NULL;
}

static void note_process(struct sampler *sampler, pid_t pid, uint64_t space_id)
{
	struct sampled_process *process = find_process(sampler, pid);

	if (!process) {
		vec_push(&sampler->processes, (struct sampled_process){ pid, space_id, false });
	} else if (process->space_id != space_id) {
		stack_store_end_program(sampler->store, pid);
		*process = (struct sampled_process){ pid, space_id, false };
	}
}

/* A process is let go one sweep after it is missed, when its last samples have been read. */
static void sweep_processes(struct sampler *sampler)
{
	for (size_t i = sampler->processes.count; i-- > 0;) {
		struct sampled_process *process = &sampler->processes.items[i];

		if (!process->has_ended) {
			process->has_ended = target_is_gone(process->pid);
			continue;
		}
		stack_store_end_program(sampler->store, process->pid);
		*process = sampler->processes.items[--sampler->processes.count];
	}
}

static uint32_t stored_file(struct sampler *sampler, const struct unwound_frame *frame, pid_t pid)
{
	uint64_t number;

	if (!frame->file)
		return frame->is_generated ? STACK_FILE_GENERATED : STACK_FILE_UNKNOWN;
	if (!intmap_get(&sampler->stored_files, frame->file->number, &number)) {
		number =
			stack_store_add_file(sampler->store, frame->file->object,
					     frame_guides_table(sampler->guides, frame->file), pid);
		intmap_put(&sampler->stored_files, frame->file->number, number);
	}
	return number;
}

static void take_sample(struct sampler *sampler, const struct stack_copy *copy)
{
	const struct session *session = sampler->session;
	const struct stack_head *head = copy->head;
	struct stack_sample sample = {
		.time_ns = (int64_t)head->record.time_ns,
		.pid = (pid_t)head->pid,
		.tid = (pid_t)head->tid,
		.frames = sampler->frames,
		.in_kernel = head->in_kernel,
	};
	const struct address_space *space;

	if (sample.time_ns < session->started_ns)
		return;
	space = address_spaces_at(session->address_spaces, sample.pid, sample.time_ns);
	/* The kernel side goes by the inode's number, which another file system may also use. */
	if (sampler->binary && !address_space_has(space, sampler->binary))
		return;
	if (space)
		note_process(sampler, sample.pid, address_space_id(space));
	unwind_stack(sampler->guides, session->options->unwind, space, copy, &sampler->unwound);
	for (; sample.frame_count < sampler->unwound.count; sample.frame_count++) {
		const struct unwound_frame *frame = &sampler->unwound.frames[sample.frame_count];

		sampler->frames[sample.frame_count] =
			(struct stack_frame){ frame->address,
					      stored_file(sampler, frame, sample.pid),
					      frame->is_return_address };
	}
	sample.is_whole = sampler->unwound.is_whole;
	stack_store_name_thread(sampler->store, sample.tid, head->thread_name);
	stack_store_add(sampler->store, &sample);
	sampler->count++;
}

uint64_t sampler_count(const struct sampler *sampler)
{
	return sampler->count;
}

static void count_lost(struct sampler *sampler, const char *cause, uint64_t count)
{
	if (count)
		stack_store_count_lost(sampler->store, cause, count);
}

static void count_throttled(void *context, pid_t pid, uint64_t ticks)
{
	if (find_process(context, pid))
		count_lost(context, SAMPLES_CLOCK_THROTTLED, ticks);
}

static bool take_in_turn(void *context, const struct stack_copy *copy)
{
	struct sampler *sampler = context;

	take_sample(sampler, copy);
	return monotonic_ns() < sampler->turn_ends_ns;
}

static bool give_up(void *context, const struct stack_copy *copy)
{
	(void)copy;
	count_lost(context, SAMPLES_UNWIND_TOO_SLOW, 1);
	return true;
}

static void drain(struct sampler *sampler, int64_t until_ns, int64_t turn_ns)
{
	struct stack_losses losses = stack_copier_losses(sampler->copier);

	sampler->turn_ends_ns = monotonic_ns() + turn_ns;
	stack_copier_drain(sampler->copier, until_ns, take_in_turn, sampler);
	sampling_clock_read_throttles(&sampler->clock, count_throttled, sampler);
	count_lost(sampler, SAMPLES_BUFFER_FULL, losses.buffer_full - sampler->counted.buffer_full);
	count_lost(sampler, SAMPLES_COPY_TOO_COSTLY,
		   losses.too_costly - sampler->counted.too_costly);
	sampler->counted = losses;
	if (address_spaces_had_gap(sampler->session->address_spaces))
		stack_store_warn(
			sampler->store,
			"processes mapped code faster than uprof could follow, so some frames may be unknown or misnamed");
}

static int run_sampler(struct session *session, int64_t now_ns, struct error *err)
{
	struct sampler *sampler = session->sampler;

	(void)err;
	drain(sampler, now_ns, TURN_NS);
	if (now_ns - sampler->swept_ns >= SWEEP_INTERVAL_NS) {
		sweep_processes(sampler);
		sampler->swept_ns = now_ns;
	}
	stack_store_run(sampler->store, session->recording, now_ns);
	return 0;
}

static void stop_sampler(struct session *session)
{
	struct sampler *sampler = session->sampler;

	sampling_clock_stop(&sampler->clock);
	drain(sampler, session->finished_ns, LAST_TURN_NS);
	stack_copier_drain(sampler->copier, session->finished_ns, give_up, sampler);
	stack_store_run(sampler->store, session->recording, session->finished_ns);
}

static int save_sampler(struct session *session, struct error *err)
{
	const struct sampler *sampler = session->sampler;
	const struct stack_source source = {
		.event = sampler->clock.event,
		.unwind = unwind_method_name(session->options->unwind),
		.frequency_hz = sampler->clock.frequency_hz,
	};

	return stack_store_save(sampler->store, &source, session->recording, err);
}

static void close_sampler(struct session *session)
{
	struct sampler *sampler = take_pointer(session->sampler);

	if (!sampler)
		return;
	sampling_clock_close(&sampler->clock);
	stack_copier_free(sampler->copier);
	stack_store_free(sampler->store);
	frame_guides_free(sampler->guides);
	object_close(sampler->binary);
	intmap_free(&sampler->stored_files);
	vec_free(&sampler->processes);
	free(sampler);
}

const struct recorder sampler_recorder = {
	.is_wanted = is_wanted,
	.open = open_sampler,
	.start = start_sampler,
	.descriptor = sampler_descriptor,
	.run = run_sampler,
	.stop = stop_sampler,
	.save = save_sampler,
	.close = close_sampler,
};
