/* SPDX-License-Identifier: MIT */
/* Drives SQLite, the same way in every run. */
#include "serve.h"

struct sqlite3;
struct sqlite3_stmt;

int sqlite3_open(const char *path, struct sqlite3 **database);
int sqlite3_prepare_v2(struct sqlite3 *database, const char *text, int size,
		       struct sqlite3_stmt **statement, const char **rest);
int sqlite3_step(struct sqlite3_stmt *statement);
int sqlite3_reset(struct sqlite3_stmt *statement);
int sqlite3_column_int(struct sqlite3_stmt *statement, int column);
int sqlite3_complete(const char *text);

static struct sqlite3_stmt *query;

static void complete(long count, long unused)
{
	static const char *const texts[] = {
		"select 1;",
		"select 'a;' /* open */ from \"t\" -- no end",
		"create temp trigger t after insert on [x] begin select `y`; end;",
		"explain create table t(a); ",
	};
	long sum = 0;

	for (long i = 0; i < count; i++)
		sum += sqlite3_complete(texts[i % 4]);
	printf("%ld\n", sum);
}

static long run_query(void)
{
	sqlite3_step(query);
	long result = sqlite3_column_int(query, 0);
	sqlite3_reset(query);
	return result;
}

static void run_queries(long count, long unused)
{
	for (long i = 0; i < count; i++)
		printf("%ld\n", run_query());
}

int main(void)
{
	static const struct command commands[] = { { "complete", complete },
						   { "query", run_queries } };
	static const char text[] = "with recursive n(i) as (select 1 union all select i + 1 from n "
				   "where i < 3) select sum(i * i) from n";
	struct sqlite3 *database;

	REQUIRE(sqlite3_open(":memory:", &database) == 0);
	REQUIRE(sqlite3_prepare_v2(database, text, -1, &query, NULL) == 0);
	REQUIRE(run_query() == 14);
	return SERVE(commands);
}
