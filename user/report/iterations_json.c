// SPDX-License-Identifier: MIT
#include <math.h>

#include "output/json_document.h"
#include "output/json_stream.h"
#include "report/context.h"
#include "report/figures.h"
#include "report/iterations.h"

static json_t *phases_json(const struct loop *loop)
{
	json_t *array = json_array();
	int failed = 0;

	for (size_t i = 0; i < loop->phase_count; i++) {
		const struct loop_phase *phase = &loop->phases[i];
		const struct json_member members[] = {
			{ "function", json_text(phase->function->label) },
			{ "calls", json_exact(phase->calls) },
			{ "callsUntimed", json_exact(phase->calls_untimed) },
			{ "wallNs", distribution_figures_json(&phase->wall) },
		};

		failed |= json_array_append_new(array, json_from_members(members));
	}
	return json_unless_failed(array, failed);
}

static json_t *loop_json(const struct loops *loops, const struct loop *loop)
{
	const struct json_member members[] = {
		{ "function", json_text(loop->opener->label) },
		{ "kind", json_string(opener_kind_name(loop->opener)) },
		{ "turns", json_exact(loop->turns) },
		{ "turnsWhole", json_exact(loop->whole_turns) },
		{ "turnsOpen", json_exact(loop->turns_open) },
		{ "turnsFiltered", json_exact(loop->turns_filtered) },
		{ "durationNs", distribution_figures_json(&loop->duration) },
		{ "periodNs", distribution_figures_json(&loop->period) },
		{ "jitterNs",
		  json_plain_figure(loop->period.count ? distribution_stdev(&loop->period) : NAN) },
		{ "missed", json_figure_if(loops->deadline_ns, (double)loop->missed) },
		{ "missedWithinProbeCost",
		  json_figure_if(loops->deadline_ns, (double)loop->missed_within_cost) },
		{ "phases", phases_json(loop) },
	};

	return json_from_members(members);
}

void iterations_put_turn_head(FILE *to, const struct loops *loops, const struct turns *turns,
			      const struct turn *turn)
{
	json_put_number(to, "\n    {\"iteration\": ", turn->number);
	json_put_number(to, ", \"capture\": ", turns - loops->captures.items);
	fputs_unlocked(", \"function\": ", to);
	json_put_text(to, turn_opener(turns, turn)->label);
	json_put_number(to, ", \"tid\": ", turn->tid);
	json_put_number(to, ", \"startNs\": ", turn->start_ns - turns->capture->started_ns);
	json_put_number_if(to, ", \"durationNs\": ", turn->duration_ns != TIME_UNKNOWN,
			   turn->duration_ns);
	json_put_number_if(to, ", \"periodNs\": ", turn->period_ns != TIME_UNKNOWN,
			   turn->period_ns);
	json_put_bool(to, ", \"whole\": ",
		      turn_is_whole(turns, turn) && !turn_paused_function(turns, turn));
}

static void put_turn(FILE *to, const struct loops *loops, const struct turns *turns,
		     const struct turn *turn)
{
	const char *separator = "";

	iterations_put_turn_head(to, loops, turns, turn);
	json_put_number_if(to, ", \"probeCostNs\": ", turn->probe_cost_ns, turn->probe_cost_ns);
	if (loops->deadline_ns && turn->duration_ns != TIME_UNKNOWN)
		json_put_bool(to, ", \"missed\": ", turn_missed(loops, turn));
	else
		fputs_unlocked(", \"missed\": null", to);
	fputs_unlocked(", \"phases\": {", to);
	for (const struct phase *phase = phase_at(turns, turn->first_phase); phase;
	     phase = phase_at(turns, phase->next)) {
		fputs_unlocked(separator, to);
		json_put_text(to, merged_function(loops->set,
						  &turns->capture->functions.items[phase->function])
					  ->label);
		json_put_number(to, ": {\"calls\": ", phase->calls);
		json_put_number_if(to, ", \"wallNs\": ", phase->calls > phase->calls_untimed,
				   phase->wall_ns);
		if (phase->calls_untimed)
			json_put_number(to, ", \"callsUntimed\": ", phase->calls_untimed);
		fputc_unlocked('}', to);
		separator = ", ";
	}
	fputs_unlocked("}}", to);
}

int iterations_print_json(FILE *to, const struct loops *loops)
{
	const char *separator = "";
	uint64_t outside = 0;
	uint64_t without_turn = 0;

	if (context_print_json(to, loops->set, BASIS_ROWS))
		return -ENOMEM;
	json_put_number_if(to, ",\n  \"deadlineNs\": ", loops->deadline_ns, loops->deadline_ns);
	fputs(",\n  \"loops\": [", to);
	vec_for_each(loop, &loops->all)
		if (json_print_item(to, loop - loops->all.items, loop_json(loops, loop)))
			return -ENOMEM;
	fputs("\n  ],\n  \"iterations\": [", to);
	vec_for_each(turns, &loops->captures) {
		outside += turns->rows_outside;
		without_turn += turns->rows_without_turn;
		vec_for_each(turn, &turns->all) {
			fputs_unlocked(separator, to);
			put_turn(to, loops, turns, turn);
			separator = ",";
		}
	}
	json_put_number(to, "\n  ],\n  \"rowsOutside\": ", (int64_t)outside);
	json_put_number(to, ",\n  \"rowsWithoutTurn\": ", (int64_t)without_turn);
	fputs("\n}\n", to);
	return 0;
}
