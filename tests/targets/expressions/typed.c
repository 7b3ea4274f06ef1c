// SPDX-License-Identifier: MIT
/* Expressions that name parameters and fields. Each function is called once. */
#include <stdbool.h>
#include <stdint.h>

#include "truth.h"

enum side {
	SELL = -1,
	BUY = 7
};

struct point {
	short x;
	int y;
};

struct order {
	uint8_t flags;
	int urgent : 1;
	unsigned int level : 5;
	int change : 13;
	uint64_t wide : 40;
	enum side side;
	char symbol[4];
	char venue[12];
	const char *note;
	struct point path[3];
	int grid[2][3];
	union {
		long whole;
		unsigned char bytes[8];
	};
	double price;
	struct order *next;
};

struct mixed {
	double weight;
	int count;
	signed char tag;
};

struct large {
	long words[5];
};

struct __attribute__((packed)) packed {
	char first;
	int unaligned;
};

struct floats {
	float first, second, third;
	int count;
};

struct two {
	long low, high;
};

PROBED int scalars(double scale, signed char tiny, unsigned short small, int medium, bool flag,
		   float ratio, enum side side, unsigned long huge, int spilled, unsigned char last)
{
	REQUIRE(scale > ratio);
	SAME(tiny);
	SAME(small);
	SAME(medium);
	SAME(flag);
	SAME(side);
	SAME(side == SELL);
	UNSIGNED("huge", huge);
	SAME(huge > 1);
	SAME(medium < 0);
	SAME(spilled);
	SAME(last);
	NUMBER("spilled + medium@exit", spilled + medium);
	return 0;
}

PROBED void fields(const struct order *order)
{
	SAME(order->flags);
	SAME(order->urgent);
	SAME(order->level);
	SAME(order->change);
	SAME(order->wide);
	SAME(order->next->side == BUY);
	SAME((*order).whole);
	SAME(order->bytes[1]);
	STRING("str(order->symbol)", "ABCD");
	STRING("str(order->venue)", order->venue);
	STRING("str(order->next->note)", order->next->note);
	UNREAD("order->next->next->flags");
}

PROBED const struct order *arrays(const struct order *orders, int index, const short *numbers)
{
	SAME(orders->path[2].y);
	SAME(orders->path[index].x);
	SAME(orders->grid[1][2]);
	SAME(orders->grid[index][index - 1]);
	SAME(orders[1].side);
	SAME((orders + index)->side);
	SAME(*numbers);
	SAME(numbers[-1]);
	SAME(*(numbers + index));
	NUMBER("str(orders->symbol) == \"ABCD\"", !memcmp(orders->symbol, "ABCD", 4));
	NUMBER("ret->side", orders->next->side);
	return orders->next;
}

PROBED struct large by_value(struct point point, struct mixed mixed, struct large large, long after)
{
	SAME(point.x);
	SAME(point.y);
	SAME(mixed.count);
	SAME(mixed.tag);
	SAME(large.words[3]);
	SAME(after);
	large.words[4] += after;
	NUMBER("ret.words[4]", large.words[4]);
	return large;
}

PROBED void crowded(long double wide, __int128 pair, struct packed packed, struct floats floats,
		    long third, long fourth, struct two two, long last, ...)
{
	REQUIRE(wide > floats.first && pair);
	SAME(packed.unaligned);
	SAME(floats.count);
	SAME(third);
	SAME(fourth);
	SAME(two.low);
	SAME(two.high);
	SAME(last);
}

/* Each of its parameters is refused, at least when optimised. */
static __attribute__((noinline)) void refused(double ratio, struct point point, long unused)
{
	fprintf(stderr, "%f %d\n", ratio, point.y);
}

/* Optimised, this gets a convention of its own, without its first parameter. */
static __attribute__((noinline)) void local(long unused, long kept)
{
	SAME(kept);
}

int main(int argc, char **argv)
{
	char note[] = "next in line";
	short numbers[] = { -1, -2, -3 };
	struct order orders[2] = {
		{ .flags = 200,
		  .urgent = -1,
		  .level = 29,
		  .change = -3000,
		  .wide = 0xfedcba9876,
		  .side = SELL,
		  .symbol = { 'A', 'B', 'C', 'D' },
		  .venue = "exchange",
		  .path = { { 1, 2 }, { -3, 4 }, { 5, -6 } },
		  .grid = { { 1, 2, 3 }, { 4, 5, 6 } },
		  .whole = -0x1234,
		  .next = &orders[1] },
		{ .side = BUY, .note = note },
	};

	scalars(2.5, -100, 60000, -70000, true, 1.5F, SELL, UINT64_MAX - 1, -8, 250);
	fields(orders);
	arrays(orders, 1, numbers + 1);
	by_value((struct point){ -11, -12 }, (struct mixed){ 0.5, 13, -14 },
		 (struct large){ { 1, 2, 3, 4, 5 } }, 15);
	crowded(9.5L, 1, (struct packed){ 1, -21 }, (struct floats){ 1, 2, 3, -22 }, 23, 24,
		(struct two){ 26, 27 }, 28, 29);
	refused((double)opaque(1), (struct point){ 1, (int)opaque(2) }, opaque(3));
	local(opaque(16), opaque(17));
	return 0;
}
