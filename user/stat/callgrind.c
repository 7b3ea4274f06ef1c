// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/words.h"
#include "stat/tools.h"

#define FILE_PREFIX "callgrind.out."
#define TOTAL_LABEL "\ntotals:"
#define TAIL_BYTES 512
#define COMMAND_LABEL "cmd: "
/* Versions of valgrind differ in how they write these. */
#define MAY_BE_ESCAPED "\\\n"

static char *const valgrind_options[] = {
	"--tool=callgrind",
	"--quiet",
	"--trace-children=yes",
	/* Its pipes would be left in /tmp by a run that is killed. */
	"--vgdb=no",
	/* A child starts with a copy of the counts, so they are written out and zeroed first. */
	"--dump-before=_Fork",
};

struct callgrind {
	struct runner *runner;
	char *valgrind;
	char *folder;	    /* of our own, so that no older file is counted */
	size_t *benchmarks; /* that each job runs */
};

int callgrind_check(const struct stat_request *request, struct error *err)
{
	auto_free char *valgrind = find_program("valgrind", NULL);
	const char *kept = request->callgrind_dir;
	auto_free char *inside = kept ? text_format("%s/.", kept) : NULL;

	if (!valgrind)
		return fail(
			err, -ENOENT,
			"--tool callgrind needs valgrind, which is not in PATH; install it (apt-get install valgrind)");
	if (inside && ((mkdir(kept, ACCESSPERMS) && errno != EEXIST) || access(inside, W_OK)))
		return fail(err, -errno,
			    "cannot write in %s: %s; choose another --callgrind-out-dir", kept,
			    strerror(errno));
	return 0;
}

static int make_folder(struct callgrind *callgrind, struct error *err)
{
	const char *temporary = getenv("TMPDIR");
	const char *parent = callgrind->runner->request->callgrind_dir
				     ?: (temporary && *temporary ? temporary : "/tmp");
	/* Absolute, as the command may change its folder. */
	auto_free char *absolute = realpath(parent, NULL);
	auto_free char *folder = absolute ? text_format("%s/.uprof-XXXXXX", absolute) : NULL;

	if (!folder || !mkdtemp(folder))
		return fail(
			err, -EIO,
			"cannot make a folder for callgrind's files in %s: %s; set TMPDIR or --callgrind-out-dir",
			parent, strerror(errno));
	callgrind->folder = take_pointer(folder);
	return 0;
}

static char *output_option(const char *folder, size_t benchmark)
{
	auto_free char *escaped = calloc(2, strlen(folder) + 1);

	for (char *out = escaped; escaped && *folder; folder++) {
		if (*folder == '%')
			*out++ = '%';
		*out++ = *folder;
	}
	return escaped ? text_format("--callgrind-out-file=%s/" FILE_PREFIX "%zu.%%p", escaped,
				     benchmark + 1)
		       : NULL;
}

static int start(struct callgrind *callgrind, size_t index, struct job *job, struct error *err)
{
	struct runner *runner = callgrind->runner;
	const struct stat_request *request = runner->request;
	const struct benchmark *benchmark = &runner->result->benchmarks.items[index];
	auto_free char *output = output_option(callgrind->folder, index);
	auto_free char **words = NULL;
	size_t count = words_count(benchmark->words), at = 0;

	words = calloc(ARRAY_SIZE(valgrind_options) + count + 4, sizeof(*words));
	if (!words || !output)
		return fail_no_memory(err);
	words[at++] = callgrind->valgrind;
	for (size_t i = 0; i < ARRAY_SIZE(valgrind_options); i++)
		words[at++] = valgrind_options[i];
	words[at++] = output;
	words[at++] = "--";
	memcpy(words + at, benchmark->words, count * sizeof(*words));
	callgrind->benchmarks[job - runner->jobs.items] = index;
	return job_start(&runner->jobs, job,
			 &(struct job_spec){
				 .words = words,
				 .settings = benchmark->settings,
				 /* The counts do not depend on a quiet CPU. */
				 .cpus = request->cpu_list && !request->cpu_is_isolated
						 ? &request->cpus
						 : NULL,
			 },
			 err);
}

/* The first figure on a file's last line is its instructions. */
static bool read_total(int folder, const char *name, uint64_t *total)
{
	auto_close int fd = openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	off_t size = lseek(fd, 0, SEEK_END);
	char tail[TAIL_BYTES + 1] = "";
	const char *line;

	if (pread(fd, tail, TAIL_BYTES, size > TAIL_BYTES ? size - TAIL_BYTES : 0) <= 0)
		return false;
	line = strstr(tail, TOTAL_LABEL);
	if (line)
		*total = strtoull(line + strlen(TOTAL_LABEL), NULL, 10);
	return line;
}

static bool reads_as(FILE *file, const char *text, size_t length)
{
	while (length && getc(file) == (unsigned char)*text++)
		length--;
	return !length;
}

/* An exec starts the process's file afresh, with the new command line in its header. */
static bool has_other_command(const struct callgrind *callgrind, size_t benchmark, pid_t pid)
{
	char *const *words = callgrind->runner->result->benchmarks.items[benchmark].words;
	auto_free char *path =
		text_format("%s/" FILE_PREFIX "%zu.%d", callgrind->folder, benchmark + 1, pid);
	auto_fclose FILE *file = path ? fopen(path, "re") : NULL;
	char head[TAIL_BYTES + 1] = "";
	const char *label;

	if (!file || !fread(head, 1, TAIL_BYTES, file) || !(label = strstr(head, COMMAND_LABEL)) ||
	    fseek(file, label + strlen(COMMAND_LABEL) - head, SEEK_SET))
		return false;
	for (; *words; words++) {
		size_t plain = strcspn(*words, MAY_BE_ESCAPED);

		if (getc(file) != ' ' || !reads_as(file, *words, plain))
			return true;
		if ((*words)[plain])
			return false;
	}
	return getc(file) != '\n';
}

static void add_up(const struct callgrind *callgrind, size_t benchmark)
{
	struct findings *findings = &callgrind->runner->result->findings[benchmark];
	auto_closedir DIR *folder = opendir(callgrind->folder);
	const struct dirent *entry;
	char prefix[64];

	snprintf(prefix, sizeof(prefix), FILE_PREFIX "%zu.", benchmark + 1);
	while (folder && (entry = readdir(folder))) {
		uint64_t total;

		if (!text_starts_with(entry->d_name, prefix))
			continue;
		if (read_total(dirfd(folder), entry->d_name, &total)) {
			findings->instructions += total;
			findings->has_instructions = true;
		} else {
			findings->uncounted_processes++;
		}
	}
}

/* Files to be kept move up a level, unless they were cut short. */
static void free_callgrind(struct callgrind *callgrind)
{
	auto_closedir DIR *folder = callgrind->folder ? opendir(callgrind->folder) : NULL;
	const struct dirent *entry;

	while (folder && (entry = readdir(folder))) {
		auto_free char *kept = text_format("../%s", entry->d_name);
		int fd = dirfd(folder);
		uint64_t total;

		if (!callgrind->runner->request->callgrind_dir || !kept ||
		    !read_total(fd, entry->d_name, &total) || renameat(fd, entry->d_name, fd, kept))
			unlinkat(fd, entry->d_name, 0);
	}
	if (folder)
		rmdir(callgrind->folder);
	free(callgrind->folder);
	free(callgrind->valgrind);
	free(callgrind->benchmarks);
}

static struct job *find_job(struct jobs *jobs, bool is_running)
{
	for (size_t i = 0; i < jobs->count; i++)
		if (jobs->items[i].is_running == is_running)
			return &jobs->items[i];
	return NULL;
}

static struct job *collect_one(struct callgrind *callgrind)
{
	struct runner *runner = callgrind->runner;
	struct job *job = runner_wait(runner, NULL);
	size_t benchmark = callgrind->benchmarks[job - runner->jobs.items];

	if (runner_judge(runner, benchmark, job, "callgrind")) {
		add_up(callgrind, benchmark);
		runner->result->findings[benchmark].lacks_start =
			has_other_command(callgrind, benchmark, job->outcome.pid);
	}
	runner->done++;
	return job;
}

int callgrind_measure(struct runner *runner, struct error *err)
{
	auto_cleanup(free_callgrind) struct callgrind callgrind = {
		.runner = runner,
		.valgrind = find_program("valgrind", NULL),
		.benchmarks = calloc(runner->jobs.count, sizeof(size_t)),
	};
	int status;

	if (!callgrind.valgrind || !callgrind.benchmarks)
		return fail_no_memory(err);
	status = make_folder(&callgrind, err);
	if (status)
		return status;
	runner->tool = TOOL_CALLGRIND;
	for (size_t i = 0; !status && i < runner->result->benchmarks.count; i++) {
		struct job *job = find_job(&runner->jobs, false) ?: collect_one(&callgrind);

		status = runner_prepare(runner, i, job, err);
		if (!status && runner_wants(runner, i))
			status = start(&callgrind, i, job, err);
		else
			runner->done++;
	}
	while (find_job(&runner->jobs, true))
		collect_one(&callgrind);
	return status;
}
