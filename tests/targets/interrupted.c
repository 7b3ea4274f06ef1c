// SPDX-License-Identifier: MIT
/* Calls that are hard to pair: among signals, chained through a pointer, or with many exits. */
#include <signal.h>
#include <sys/time.h>

#include "serve.h"

static volatile sig_atomic_t signals_left;

PROBED long busy(long i)
{
	return opaque(i + 1);
}

PROBED long in_handler(long i)
{
	return opaque(i + 2);
}

long count_down(long left);
static long (*volatile next)(long) = count_down;

PROBED long count_down(long left)
{
	return left > 1 ? next(left - 1) : opaque(7);
}

PROBED long choose(long i)
{
	switch (i % 6) {
	case 0:
		return busy(i) + 1;
	case 1:
		return in_handler(i) * 3;
	case 2:
		return busy(i + 4) - 9;
	case 3:
		return in_handler(i - 1) ^ 5;
	case 4:
		return busy(7) * i;
	default:
		return 0;
	}
}

static void choose_each(long count, long unused)
{
	for (long i = 0; i < count; i++)
		printf("%ld\n", choose(i));
}

static void on_alarm(int unused)
{
	if (signals_left)
		signals_left = in_handler(signals_left) - 3;
}

/* It ends by signals, not by calls, as slow probes may leave the loop little time between two. */
static void storm(long signals, long period_us)
{
	struct itimerval timer = { { 0, period_us }, { 0, period_us } };
	long calls = 0;

	signals_left = (sig_atomic_t)signals;
	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &timer, NULL);
	do
		calls = busy(calls);
	while (signals_left);
	signal(SIGALRM, SIG_IGN);
	printf("%ld\n", calls);
}

static void chain(long calls, long unused)
{
	REQUIRE(count_down(calls) == 7);
}

int main(void)
{
	static const struct command commands[] = {
		{ "storm", storm },
		{ "chain", chain },
		{ "choose", choose_each },
	};

	return SERVE(commands);
}
