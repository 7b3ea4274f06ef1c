// SPDX-License-Identifier: MIT
#include "export/callgrind_writer.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/writing.h"
#include "report/edges_spelling.h"

void callgrind_line(struct callgrind_writer *out, const char *before, const char *text,
		    const char *after)
{
	auto_free char *printable = text_printable(text);

	if (printable)
		fprintf(out->to, "%s%s%s\n", before, printable, after);
	else
		out->failed = true;
}

void callgrind_begin(struct callgrind_writer *out, const struct capture *capture)
{
	fputs("# callgrind format\nversion: 1\ncreator: uprof " UPROF_VERSION "\n", out->to);
	fprintf(out->to, "pid: %" PRId64 "\n", capture->pid);
	if (capture->program)
		callgrind_line(out, "cmd: ", capture->program, "");
	if (capture->comment && *capture->comment)
		callgrind_line(out, "desc: Comment: ", capture->comment, "");
	if (capture->has_branches)
		callgrind_line(out, "desc: Warning: ", DISTURBED_NOTE, "");
}

void callgrind_name_file(struct callgrind_writer *out, const char *key, const char *path)
{
	fprintf(out->to, "%s=", key);
	/* A leading bracket would be read as the number of a name. */
	callgrind_line(out, path && *path == '(' ? "./" : "", path ?: CALLGRIND_UNKNOWN, "");
}

void callgrind_name_symbol(struct callgrind_writer *out, const char *key, const char *symbol)
{
	fprintf(out->to, "%s=", key);
	if (symbol && *symbol == '(')
		fprintf(out->to, "(%zu) ", out->numbers++);
	callgrind_line(out, "", symbol ?: CALLGRIND_UNKNOWN, "");
}

/* As in Valgrind, recursive calls are NAME'2, so that NAME's inclusive cost counts them once. */
void callgrind_name_function(struct callgrind_writer *out, const char *prefix,
			     const struct callgrind_function *function)
{
	fputs(prefix, out->to);
	callgrind_name_file(out, "ob", function->file);
	fprintf(out->to, "%sfn=(%zu)", prefix, function->number);
	if (out->is_named[function->number])
		fputc('\n', out->to);
	else
		callgrind_line(out, " ", function->name, function->is_recursive ? "'2" : "");
	out->is_named[function->number] = true;
}

int callgrind_open(struct callgrind_writer *out, FILE *to, size_t numbers, struct error *err)
{
	*out = (struct callgrind_writer){ to, calloc(numbers, sizeof(bool)), .numbers = numbers };
	return out->is_named ? 0 : fail_no_memory(err);
}

int callgrind_finish(struct callgrind_writer *out, struct error *err)
{
	free(take_pointer(out->is_named));
	return out->failed ? fail_no_memory(err) : stream_status(out->to);
}
