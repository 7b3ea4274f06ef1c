// SPDX-License-Identifier: MIT
/*
 * A toy order pipeline to try uprof on. Each stage spends its time in another way:
 *
 *   parse_order  a little CPU, always the same
 *   price_order  CPU, with a slow tail: one order in 50 is a bulk order
 *   store_order  blocked, as if on a disk
 *
 * Usage: orders [COUNT]
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* An inlined function has no entry to probe. */
#define STAGE __attribute__((noinline))

enum {
	DEFAULT_ORDERS = 1000,
	BULK_ORDER_EVERY = 50
};

struct order {
	uint64_t customer;
	unsigned int items;
	uint64_t cents;
};

static uint64_t churn(uint64_t value, unsigned int rounds)
{
	while (rounds--)
		value = (value ^ value >> 29) * 0x2545f4914f6cdd1d + 1;
	return value;
}

STAGE void parse_order(struct order *order, long number)
{
	order->customer = churn(number, 80000);
	order->items = number % BULK_ORDER_EVERY ? 1 + order->customer % 4 : 60;
}

STAGE void price_order(struct order *order)
{
	for (unsigned int item = 0; item < order->items; item++)
		order->cents += churn(order->customer + item, 50000) % 5000;
}

STAGE int store_order(const struct order *order)
{
	struct timespec write_time = { .tv_nsec = 200000 + 5000L * order->items };

	return nanosleep(&write_time, NULL);
}

STAGE uint64_t handle_order(long number)
{
	struct order order = { 0 };

	parse_order(&order, number);
	price_order(&order);
	return store_order(&order) ? 0 : order.cents;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : DEFAULT_ORDERS;
	uint64_t cents = 0;

	for (long number = 0; number < count; number++)
		cents += handle_order(number);
	printf("%ld orders, worth %.2f\n", count, (double)cents / 100);
	return 0;
}
