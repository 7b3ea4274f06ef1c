// SPDX-License-Identifier: MIT
#include "capture/wall_clock.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"

json_t *wall_clock_json(int64_t realtime_ns)
{
	time_t seconds = realtime_ns / NS_PER_SECOND;
	char date[32];
	struct tm utc;

	if (!gmtime_r(&seconds, &utc) || !strftime(date, sizeof(date), "%FT%T", &utc))
		return json_null();
	return json_sprintf("%s.%06lldZ", date, realtime_ns % NS_PER_SECOND / NS_PER_US);
}

int64_t wall_clock_parse(const char *text)
{
	struct tm moment = { 0 };
	const char *at = text ? strptime(text, "%F", &moment) : NULL;
	int64_t fraction_ns = 0, seconds;

	at = at && *at && strchr("Tt ", *at) ? strptime(at + 1, "%T", &moment) : NULL;
	if (at && *at == '.')
		for (int64_t unit_ns = NS_PER_SECOND; isdigit((unsigned char)*++at);)
			fraction_ns += (*at - '0') * (unit_ns /= 10);
	at = at ? strptime(at, "%z", &moment) : NULL;
	if (!at || *at)
		return 0;
	/* timegm() clears the offset. */
	seconds = -moment.tm_gmtoff;
	seconds += timegm(&moment);
	if (seconds < 0 || seconds >= INT64_MAX / NS_PER_SECOND)
		return 0;
	return seconds * NS_PER_SECOND + fraction_ns;
}
