// SPDX-License-Identifier: MIT
#include "watch/messages.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

#define PREFIX "uprof: "

/* So many at once, and then one in each interval. */
struct rate {
	int64_t burst;
	int64_t interval_ns;
};

static const struct rate rates[] = {
	[PACE_ROUTINE] = { 100, 10 * NS_PER_SECOND },
	[PACE_TROUBLE] = { 5, 600 * NS_PER_SECOND },
	[PACE_NOTICE] = { 1, 3600 * NS_PER_SECOND },
};
static const struct rate overall_rate = { 500, NS_PER_SECOND };

/* Leaves out each word that starts with a digit: counts, times, ids and the stamps in paths. */
static uint64_t hash_without_numbers(const char *text)
{
	uint64_t hash = HASH_START;
	bool in_word = false, in_number = false;

	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		if (in_number)
			in_number = isalnum(*at) || *at == '.' || *at == ',';
		else
			in_number = !in_word && isdigit(*at);
		in_word = isalnum(*at) || *at == '_';
		if (!in_number)
			hash = hash_byte(hash, *at);
	}
	return hash;
}

static struct message_kind *find_kind(struct messages *messages, uint64_t hash)
{
	struct message_kind *stalest = messages->kinds;

	for (struct message_kind *kind = stalest; kind < messages->kinds + MESSAGE_KINDS; kind++) {
		if (kind->hash == hash)
			return kind;
		if (kind->rested_ns < stalest->rested_ns)
			stalest = kind;
	}
	*stalest = (struct message_kind){ .hash = hash };
	return stalest;
}

static bool take_turn(struct message_kind *kind, struct rate rate, int64_t now_ns)
{
	if (kind->rested_ns - now_ns > (rate.burst - 1) * rate.interval_ns)
		return false;
	kind->rested_ns = (kind->rested_ns > now_ns ? kind->rested_ns : now_ns) + rate.interval_ns;
	return true;
}

void messages_say(struct messages *messages, enum pace pace, const char *format, ...)
{
	int64_t now_ns = monotonic_ns();
	struct message_kind *kind;
	va_list arguments;
	char text[4096];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	kind = find_kind(messages, hash_without_numbers(text));
	if (!take_turn(kind, rates[pace], now_ns) ||
	    !take_turn(&messages->all, overall_rate, now_ns)) {
		kind->held_back++;
		return;
	}
	if (kind->held_back)
		log_status("%s (and %s like it, not shown)", text,
			   format_count(kind->held_back).text);
	else if (pace == PACE_ROUTINE)
		log_verbatim("%s", text);
	else
		log_status("%s", text);
	kind->held_back = 0;
}

void messages_relay(struct messages *messages, const char *line)
{
	if (text_starts_with(line, PREFIX))
		line += strlen(PREFIX);
	if (text_starts_with(line, "debug: "))
		log_verbatim("%s", line);
	else if (text_starts_with(line, "armed ") || text_starts_with(line, "wrote ") ||
		 text_starts_with(line, "snapshot"))
		messages_say(messages, PACE_ROUTINE, "%s", line);
	else
		messages_say(messages, PACE_NOTICE, "%s", line);
}
