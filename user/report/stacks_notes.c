// SPDX-License-Identifier: MIT
#include "report/stacks_notes.h"

#include <sys/param.h>

#include "capture/stack_losses.h"

#define FEW_SAMPLES 100
#define LONGEST_NAME 200
#define LONGEST_REMARK 480

static struct phrase *start_note(struct stack_notes *notes, bool is_warning)
{
	struct stack_note *note = &notes->items[notes->count++];

	*note = (struct stack_note){ .is_warning = is_warning };
	return &note->words;
}

static void describe_samples(const struct stack_profile *profile, struct phrase *words)
{
	struct sampled_time time = stack_profile_time(profile);

	phrase_add(words, "%s", phrase_count(time.samples, "stack sample").text);
	if (profile->query.within)
		phrase_add(words, " of %s", format_count(profile->samples_taken).text);
	if (profile->frequency_hz)
		phrase_add(words, " at %s Hz", format_count(profile->frequency_hz).text);
	else
		phrase_add(words, " at several rates");
	if (profile->event)
		phrase_add(words, " on %s", phrase_name(profile->event, LONGEST_NAME).text);
	if (time.samples)
		phrase_add(words, ", about %s of CPU time; %s of the stacks are whole",
			   format_duration(time.ns).text,
			   format_fine_share((double)profile->samples_whole, (double)time.samples)
				   .text);
	phrase_add(words, "%s.", profile->samples_lost ? "" : "; none was lost");
}

static void describe_calls(const struct stack_profile *profile, struct phrase *words)
{
	const struct within_coverage *within = &profile->within;

	phrase_add(words, "Within %s of %s", phrase_count(within->calls, "call").text,
		   phrase_name(profile->query.within, LONGEST_NAME).text);
	if (profile->query.slower_than_ns)
		phrase_add(words, " slower than %s",
			   format_duration((double)profile->query.slower_than_ns).text);
	if (!within->calls) {
		phrase_add(words, "; 'uprof report --slowest 10' shows how slow the calls were.");
		return;
	}
	phrase_add(words, ", which took %s. Time off the CPU has no samples, and was %s of that.",
		   format_duration(within->wall_ns).text,
		   format_share(MAX(within->wall_ns - within->cpu_ns, 0), within->wall_ns).text);
}

static void note_left_out(struct stack_notes *notes, uint64_t count, const char *noun,
			  const char *why)
{
	if (count)
		phrase_add(start_note(notes, false), "Left out: %s %s.",
			   phrase_count(count, noun).text, why);
}

static void note_calls(const struct stack_profile *profile, struct stack_notes *notes)
{
	const struct within_coverage *within = &profile->within;

	describe_calls(profile, start_note(notes, false));
	note_left_out(notes, within->calls_without_row, "call",
		      "with no row (dropped from the ring, filtered, lost or still open)");
	note_left_out(notes, within->calls_unplaced, "call",
		      "that changed threads or whose end is not known");
	note_left_out(
		notes, within->calls_before_timeline, "call",
		"older than the samples whose times are kept; a lower rate reaches further back");
	note_left_out(notes, within->samples_without_thread, "sample",
		      "of threads that there was no room to tell apart");
	if (within->has_unseen_calls)
		phrase_add(
			start_note(notes, false),
			"Left out: any calls made while the probes were off; 'uprof report' says when.");
}

static void note_doubts(const struct stack_profile *profile, struct stack_notes *notes)
{
	uint64_t samples = stack_profile_time(profile).samples;

	if (!profile->samples_taken && !profile->samples_lost)
		phrase_add(
			start_note(notes, false),
			"Only a running thread is sampled, so the target was idle or ran too briefly; -f times calls that wait.");
	else if (samples < FEW_SAMPLES && (!profile->query.within || profile->within.calls))
		phrase_add(
			start_note(notes, false),
			"So few samples give only rough shares; record for longer, or at a higher rate with --sample=HZ.");
	if (profile->excludes_kernel)
		phrase_add(start_note(notes, false), "Time in the kernel was not sampled.");
	else if (profile->includes_probes && samples)
		phrase_add(start_note(notes, false),
			   "Probes were live, and their cost is part of [kernel].");
	if (profile->samples_not_kept)
		phrase_add(
			start_note(notes, true),
			"There were too many distinct stacks: in %s, [not kept] stands for frames that had no room. Record for a shorter time.",
			phrase_count(profile->samples_not_kept, "sample").text);
	note_left_out(notes, profile->captures_without_stacks, "capture",
		      "recorded without --sample");
}

void stack_notes_of(const struct stack_profile *profile, struct stack_notes *notes)
{
	size_t unsaid = 0;

	notes->count = 0;
	describe_samples(profile, start_note(notes, false));
	if (profile->query.within)
		note_calls(profile, notes);
	note_doubts(profile, notes);
	vec_for_each(loss, &profile->losses) {
		if (notes->count == MAX_STACK_NOTES - 1)
			unsaid++;
		else
			phrase_add(start_note(notes, true), "%s %s lost: %s.",
				   phrase_count(loss->samples, "sample").text,
				   loss->samples == 1 ? "was" : "were",
				   phrase_name(stack_loss_text(loss->cause), LONGEST_REMARK).text);
	}
	for (size_t i = 0; i < profile->warnings.count; i++) {
		if (notes->count == MAX_STACK_NOTES - 1)
			unsaid++;
		else
			phrase_add(start_note(notes, true), "%s",
				   phrase_name(profile->warnings.items[i], LONGEST_REMARK).text);
	}
	if (unsaid)
		phrase_add(start_note(notes, true), "'uprof report --stacks --json' has %s.",
			   phrase_count(unsaid, "more warning").text);
}
