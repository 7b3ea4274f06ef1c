// SPDX-License-Identifier: MIT
#include "stat/job.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/words.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
#define READ_BYTES 16384
/* Enough for the largest pipe. A daemon that keeps writing cannot hold us for longer. */
#define MAX_READS_AT_ONCE 64
#define POLLED_PER_JOB 2

static const char *search_path(char *const *settings)
{
	const char *path = getenv("PATH") ?: DEFAULT_PATH;

	for (; settings && *settings; settings++)
		if (text_starts_with(*settings, "PATH="))
			path = *settings + strlen("PATH=");
	return path;
}

char *find_program(const char *word, char *const *settings)
{
	const char *folder = search_path(settings);
	int error_number = ENOENT;

	if (strchr(word, '/'))
		return access(word, F_OK) ? NULL : strdup(word);
	for (;;) {
		int length = (int)strcspn(folder, ":");
		auto_free char *path =
			text_format("%.*s/%s", length ?: 1, length ? folder : ".", word);
		struct stat file;

		if (path && !stat(path, &file) && S_ISREG(file.st_mode)) {
			if (!access(path, X_OK))
				return take_pointer(path);
			error_number = EACCES;
		}
		if (!folder[length])
			break;
		folder += length + 1;
	}
	errno = error_number;
	return NULL;
}

/* The list is new, and its texts are borrowed. */
static char **environment_with(char *const *settings)
{
	size_t count = words_count(environ);
	char **list = calloc(count + words_count(settings) + 1, sizeof(*list));

	if (!list)
		return NULL;
	memcpy(list, environ, count * sizeof(*list));
	for (; *settings; settings++) {
		size_t at = 0;

		while (list[at] && strncmp(list[at], *settings, strcspn(*settings, "=") + 1) != 0)
			at++;
		list[at] = *settings;
	}
	return list;
}

static int fail_to_start(struct error *err)
{
	return fail(err, -errno, "cannot start a command: %s; raise ulimit -n and ulimit -u",
		    strerror(errno));
}

int jobs_open(struct jobs *jobs, size_t count, bool show_output, struct error *err)
{
	*jobs = (struct jobs){ .signals.fd = -1, .show_output = show_output };
	/* Fills any closed standard stream, whose number a pipe must not get. */
	do
		jobs->null_device = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (jobs->null_device >= 0 && jobs->null_device <= STDERR_FILENO);
	if (jobs->null_device < 0)
		return fail(err, -errno, "cannot open /dev/null: %s; mount /dev", strerror(errno));
	jobs->items = calloc(count, sizeof(*jobs->items));
	jobs->polled = calloc(POLLED_PER_JOB * count + 1, sizeof(*jobs->polled));
	if (!jobs->items || !jobs->polled)
		return fail_no_memory(err);
	for (; jobs->count < count; jobs->count++) {
		void *shared = mmap(NULL, sizeof(struct outcome), PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

		if (shared == MAP_FAILED)
			return fail_no_memory(err);
		jobs->items[jobs->count].shared = shared;
	}
	return signals_hold_with(&jobs->signals, &(int){ SUPERVISOR_STOP_SIGNAL }, 1, err);
}

static void keep_tail(struct job *job, const char *text, size_t bytes)
{
	size_t taken = MIN(bytes, sizeof(job->tail));
	size_t kept = MIN(job->tail_bytes, sizeof(job->tail) - taken);

	job->tail_is_cut |= kept + taken < job->tail_bytes + bytes;
	memmove(job->tail, job->tail + job->tail_bytes - kept, kept);
	memcpy(job->tail + kept, text + bytes - taken, taken);
	job->tail_bytes = kept + taken;
}

static void drain(struct job *job)
{
	char text[READ_BYTES];

	for (int i = 0; i < MAX_READS_AT_ONCE; i++) {
		ssize_t bytes = read(job->errors[0], text, sizeof(text));

		if (bytes <= 0)
			break;
		keep_tail(job, text, bytes);
	}
}

static void release(struct job *job)
{
	close_descriptor(&job->ended);
	close_descriptor(&job->errors[0]);
	close_descriptor(&job->errors[1]);
	job->is_running = false;
}

static void finish(struct job *job)
{
	int status = 0;

	if (job->supervisor > 0)
		waitpid(job->supervisor, &status, 0);
	drain(job);
	job->outcome = *job->shared;
	/* Whatever killed the supervisor has ended the run. */
	if (!job->outcome.is_complete && WIFSIGNALED(status))
		job->outcome = (struct outcome){ .is_complete = true, .wait_status = status };
	release(job);
}

static void tell_all_to_stop(struct jobs *jobs)
{
	for (struct job *job = jobs->items; job < jobs->items + jobs->count; job++)
		if (job->is_running && job->supervisor > 0)
			kill(job->supervisor, SUPERVISOR_STOP_SIGNAL);
}

void jobs_close(struct jobs *jobs)
{
	tell_all_to_stop(jobs);
	for (struct job *job = jobs->items; job < jobs->items + jobs->count; job++) {
		if (job->is_running)
			finish(job);
		munmap(job->shared, sizeof(*job->shared));
	}
	close_descriptor(&jobs->null_device);
	close_descriptor(&jobs->signals.fd);
	free(jobs->items);
	free(jobs->polled);
}

static int fork_supervisor(const struct jobs *jobs, struct job *job, const struct job_spec *spec,
			   const char *path, struct error *err)
{
	auto_free char **environment = environment_with(spec->settings);
	const struct assignment assignment = {
		.path = path,
		.words = spec->words,
		.environment = environment,
		.cpus = spec->cpus,
		.events = spec->events,
		.event_count = spec->event_count,
		.streams = { jobs->null_device,
			     jobs->show_output ? STDERR_FILENO : jobs->null_device,
			     jobs->show_output ? STDERR_FILENO : job->errors[1] },
		.signals = &jobs->signals,
		.parent = getpid(),
	};

	if (!environment)
		return fail_no_memory(err);
	job->supervisor = fork();
	if (!job->supervisor)
		supervise(&assignment, job->shared);
	return job->supervisor < 0 ? fail_to_start(err) : 0;
}

int job_start(struct jobs *jobs, struct job *job, const struct job_spec *spec, struct error *err)
{
	auto_free char *path = find_program(spec->words[0], spec->settings);
	int lifeline[2] = { -1, -1 };
	int status = 0;

	*job->shared = (struct outcome){ .is_complete = !path, .start_error = path ? 0 : errno };
	*job = (struct job){ .is_running = true, .errors = { -1, -1 }, .shared = job->shared };
	/* We keep both ends of the first, so that the command's exit wakes only its supervisor. */
	if (pipe2(job->errors, O_CLOEXEC) || fcntl(job->errors[0], F_SETFL, O_NONBLOCK) ||
	    pipe2(lifeline, O_CLOEXEC))
		status = fail_to_start(err);
	else if (path)
		status = fork_supervisor(jobs, job, spec, path, err);
	job->ended = lifeline[0];
	close_descriptor(&lifeline[1]);
	if (status)
		release(job);
	return status;
}

static void take_signal(struct jobs *jobs)
{
	int signal_number = signals_take(&jobs->signals);

	if (!signal_number)
		return;
	jobs->stop_signal = jobs->stop_signal ?: signal_number;
	tell_all_to_stop(jobs);
}

struct job *jobs_wait(struct jobs *jobs, const struct job *only, int timeout_ms)
{
	struct pollfd *polled = jobs->polled;
	struct job *ended = NULL;

	for (struct job *job = jobs->items; job < jobs->items + jobs->count; job++) {
		bool is_awaited = job->is_running && (!only || job == only);

		*polled++ = (struct pollfd){ job->is_running ? job->errors[0] : -1, POLLIN, 0 };
		*polled++ = (struct pollfd){ is_awaited ? job->ended : -1, POLLIN, 0 };
	}
	*polled++ = (struct pollfd){ jobs->signals.fd, POLLIN, 0 };
	poll(jobs->polled, polled - jobs->polled, timeout_ms);
	for (size_t i = 0; i < jobs->count; i++) {
		if (jobs->polled[POLLED_PER_JOB * i].revents)
			drain(&jobs->items[i]);
		if (jobs->polled[POLLED_PER_JOB * i + 1].revents)
			ended = &jobs->items[i];
	}
	if (ended)
		finish(ended);
	take_signal(jobs);
	/* The signal went to the supervisor alone. */
	if (ended && !ended->outcome.is_complete && !jobs->stop_signal)
		ended->outcome = (struct outcome){ .is_complete = true, .wait_status = SIGTERM };
	return ended;
}
