// SPDX-License-Identifier: MIT
/*
 * Each line of the input is an option, named by its first letter: -a, --where, --key or --value;
 * or one that starts a request: -f, --step, --cycle, --begin, --end or, as T, --state. They are
 * compiled for each of made_callees.c's functions, and for a tracepoint.
 */
#include "base/cleanup.h"
#include "plan/tracepoint.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/made_callees.h"

#define MAX_REQUESTS 4

struct requests {
	struct probe_request items[MAX_REQUESTS];
	size_t count;
};

static void start_request(struct requests *requests, char letter)
{
	static const char letters[] = {
		[REQUEST_FUNCTION] = 'f',   [REQUEST_STEP] = 's',     [REQUEST_CYCLE] = 'c',
		[REQUEST_SPAN_BEGIN] = 'b', [REQUEST_SPAN_END] = 'e', [REQUEST_STATE] = 'T',
	};

	for (size_t kind = 0; kind < sizeof(letters); kind++)
		if (letter == letters[kind] && requests->count < MAX_REQUESTS)
			requests->items[requests->count++] = (struct probe_request){
				kind, "f", "span", .value = kind == REQUEST_STATE ? "1" : NULL
			};
}

/* Leaves out what the command line refuses. */
static void add_option(struct probe_request *request, char letter, const char *text)
{
	if (letter == 'a' && request->argument_count < MAX_COLUMNS && !request_is_state(request))
		request->arguments[request->argument_count++] = text;
	else if (letter == 'w')
		request->where = text;
	else if (letter == 'k')
		request->key = text;
	else if (letter == 'v' && request_is_state(request))
		request->value = text;
}

/* By bpf/bytecode.h: how many values it takes from the stack, and how many it leaves. */
static void stack_use(const struct operation *operation, int *taken, int *left)
{
	uint8_t code = operation->code;

	*left = code <= OP_GREATER;
	if (code <= OP_SLOT || code >= OP_STORE_REGISTER)
		*taken = 0;
	else if (code >= OP_ADD && code <= OP_GREATER)
		*taken = 2;
	else
		*taken = code == OP_STORE_STRING ? 1 + operation->number : 1;
}

static void require_operands_fit(const struct operation *operation, bool at_return)
{
	uint8_t code = operation->code, number = operation->number;

	require(code <= OP_MARK && operation->slot < MAX_SLOTS);
	if (code == OP_REGISTER || code == OP_STORE_REGISTER)
		require(!at_return && number < ARCH_REGISTER_COUNT);
	if (code == OP_FRAME || code == OP_STEP || code == OP_CYCLE)
		require(!at_return);
	if (code == OP_RESULT)
		require(at_return);
	if (code == OP_LOAD)
		require(number == 1 || number == 2 || number == 4 || number == 8);
	if (code == OP_NARROW)
		require(number && operation->value >= 0 && operation->value + number <= 64);
	if (code == OP_MARK)
		require(operation->slot + number <= MAX_SLOTS);
}

/* The interpreter masks its indexes, so a list that broke these rules would give wrong values. */
static void require_sound(const struct operation *list, size_t count, bool at_return)
{
	int depths[MAX_OPERATIONS + 1] = { 0 };

	require(count <= MAX_OPERATIONS);
	for (size_t i = 0; i < count; i++) {
		int taken, left;

		require_operands_fit(&list[i], at_return);
		stack_use(&list[i], &taken, &left);
		depths[i + 1] = depths[i] - taken + left;
		require(depths[i] >= taken && depths[i + 1] <= MAX_STACK_DEPTH);
		require(list[i].code < OP_STORE || !depths[i + 1]);
	}
	require(!depths[count]);
	for (size_t i = 0; i < count; i++) {
		bool keeps_top = list[i].code == OP_AND_THEN || list[i].code == OP_OR_ELSE;

		if (!keeps_top && list[i].code != OP_SKIP_UNLESS)
			continue;
		require((uint64_t)list[i].value < count - i);
		require(depths[i + 1 + list[i].value] == (keeps_top ? depths[i] : 0));
	}
}

static void check_outcome(int status, const struct sampling *sampling, const struct error *err)
{
	if (status) {
		require(status == -EINVAL);
		require_explained(err);
		return;
	}
	require(sampling->columns.count <= MAX_COLUMNS);
	require_sound(sampling->at_entry.items, sampling->at_entry.count, false);
	require_sound(sampling->at_return.items, sampling->at_return.count, true);
}

static void compile_for_each_callee(const query_list *queries)
{
	for (size_t i = 0; i < MADE_CALLEES; i++) {
		auto_cleanup(callee_free) struct callee callee = made_callee(i);
		auto_cleanup(compiled_free) struct compiled compiled = { 0 };
		struct error err = { 0 };
		int status = sampling_compile(queries, &callee, &compiled, &err);

		check_outcome(status, &compiled.sampling, &err);
		require(!status || compiled.culprit);
	}
}

static void compile_for_tracepoint(struct probe_request request)
{
	auto_cleanup(tracepoint_free) struct planned_tracepoint planned = { 0 };
	struct error err = { 0 };

	request.kind = REQUEST_TRACEPOINT_STATE;
	request.pattern = TRACEPOINT_PREFIX "made:event";
	check_outcome(tracepoint_plan(&request, 0, made_tracepoint_format, &planned, &err),
		      &planned.compiled.sampling, &err);
}

static void compile(const struct requests *requests)
{
	struct query queries[MAX_REQUESTS];
	auto_vec query_list list = { 0 };
	struct error err = { 0 };
	int status = 0;

	for (size_t i = 0; i < requests->count && !status; i++) {
		status = query_parse(&requests->items[i], i, &queries[i], &err);
		require(!vec_push(&list, &queries[i]));
	}
	status = status ?: queries_check_spans(queries, list.count, &err);
	if (status)
		check_outcome(status, NULL, &err);
	else
		compile_for_each_callee(&list);
	for (size_t i = 0; i < list.count; i++)
		query_free(&queries[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_cleanup(lines_free) line_list lines = lines_of(data, size);
	struct requests requests = { 0 };

	vec_for_each(line, &lines) {
		start_request(&requests, **line);
		if (requests.count)
			add_option(&requests.items[requests.count - 1], **line, *line + 1);
	}
	compile(&requests);
	if (request_is_state(&requests.items[0]))
		compile_for_tracepoint(requests.items[0]);
	return 0;
}
