// SPDX-License-Identifier: MIT
#include "watch/commands.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/log.h"
#include "base/units.h"
#include "base/words.h"
#include "record/target/accounts.h"
#include "record/target/launch.h"
#include "watch/schedule.h"
#include "watch/stored.h"

int commands_init(struct commands *commands, const struct watch_options *options,
		  struct messages *messages, struct error *err)
{
	const struct passwd *account;

	*commands = (struct commands){ .options = options, .messages = messages };
	if (!options->user)
		return 0;
	account = account_find(options->user, err);
	if (!account)
		return -EINVAL;
	if (geteuid() && geteuid() != account->pw_uid)
		return fail(err, -EPERM, "only root can use --user; run as root, or leave it out");
	commands->account = (struct passwd){ .pw_name = strdup(account->pw_name),
					     .pw_dir = strdup(account->pw_dir),
					     .pw_uid = account->pw_uid,
					     .pw_gid = account->pw_gid };
	return commands->account.pw_name && commands->account.pw_dir ? 0 : fail_no_memory(err);
}

static void forget(struct running_command *command)
{
	close_descriptor(&command->capture);
	free(command->path);
}

void commands_free(struct commands *commands)
{
	vec_for_each(command, &commands->running)
		forget(command);
	vec_for_each(path, &commands->waiting)
		free(*path);
	vec_free(&commands->running);
	vec_free(&commands->waiting);
	free(commands->account.pw_name);
	free(commands->account.pw_dir);
}

static void reset_signals(void)
{
	sigset_t none;

	/* Ignoring a signal first drops one that was sent to the watcher's process group. */
	for (int number = 1; number < NSIG; number++) {
		signal(number, SIG_IGN);
		signal(number, SIG_DFL);
	}
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static _Noreturn void run_child(const struct commands *commands, char *path)
{
	char **given = commands->options->command, **words;
	int nothing = open("/dev/null", O_RDONLY);
	size_t count = words_count(given);

	words = calloc(count + 2, sizeof(*words));
	/* In a session of its own, Ctrl-C spares it, and a timeout reaches its children. */
	if (!words || nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 || setsid() < 0)
		_exit(STATUS_NOT_STARTED);
	memcpy(words, given, count * sizeof(*words));
	words[count] = path;
	/* A service manager hands uprof its capabilities in this set, which exec would pass on. */
	prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
	if (commands->account.pw_name && launch_become(&commands->account))
		_exit(STATUS_NOT_STARTED);
	close_descriptors_from(STDERR_FILENO + 1);
	reset_signals();
	execvp(words[0], words);
	_exit(errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

static void skip(struct commands *commands, const char *path, const char *reason)
{
	commands->skipped++;
	messages_say(commands->messages, PACE_TROUBLE, "warning: --exec is not run for %s: %s",
		     path, reason);
}

/* Returns why it could not be started, or NULL. */
static const char *start(struct commands *commands, struct running_command *command)
{
	const struct passwd *account = &commands->account;

	command->capture = stored_open(AT_FDCWD, command->path);
	if (command->capture == -ENOENT)
		return "it was removed while it waited its turn; make the command quicker, or keep more";
	if (command->capture < 0)
		return strerror(-command->capture);
	flock(command->capture, LOCK_SH | LOCK_NB);
	if (account->pw_name && stored_give_to(command->capture, account->pw_uid, account->pw_gid))
		return "cannot make --user its owner; uprof needs CAP_CHOWN, and a file system with owners";
	if (vec_reserve(&commands->running, commands->running.count + 1))
		return strerror(ENOMEM);
	command->deadline_ns = schedule_now_ns() + commands->options->command_timeout_ns;
	command->pid = fork();
	if (!command->pid)
		run_child(commands, command->path);
	if (command->pid < 0)
		return strerror(errno);
	commands->running.items[commands->running.count++] = *command;
	return NULL;
}

static char *take_oldest(struct commands *commands)
{
	char **paths = commands->waiting.items, *oldest = paths[0];

	memmove(paths, paths + 1, --commands->waiting.count * sizeof(*paths));
	return oldest;
}

static void start_waiting(struct commands *commands)
{
	while (commands->waiting.count && commands->running.count < MAX_COMMANDS_RUNNING) {
		struct running_command command = { .path = take_oldest(commands) };
		const char *obstacle = start(commands, &command);

		if (obstacle) {
			skip(commands, command.path, obstacle);
			forget(&command);
		}
	}
}

void commands_submit(struct commands *commands, const char *path)
{
	char *copy;

	if (!commands->options->command)
		return;
	if (commands->waiting.count == MAX_COMMANDS_WAITING) {
		auto_free char *oldest = take_oldest(commands);

		skip(commands, oldest,
		     "too many runs are waiting; make the command quicker, or lower --exec-timeout");
	}
	copy = strdup(path);
	if (!copy || vec_push(&commands->waiting, copy)) {
		free(copy);
		skip(commands, path, strerror(ENOMEM));
	}
	start_waiting(commands);
}

static const char *meaning_of(int status)
{
	if (status == STATUS_NOT_FOUND)
		return " (not found; check the name and PATH)";
	if (status == STATUS_CANNOT_RUN)
		return " (cannot be run; check that it is a program that its user may execute)";
	return status == STATUS_NOT_STARTED ? " (as when uprof cannot switch to --user)" : "";
}

static void note_end(struct commands *commands, const struct running_command *command, int ending)
{
	char how[160];

	if (!ending) {
		commands->succeeded++;
		return;
	}
	commands->failed++;
	if (command->was_killed)
		snprintf(how, sizeof(how), "was killed after %s; --exec-timeout allows more",
			 format_duration((double)commands->options->command_timeout_ns).text);
	else if (WIFSIGNALED(ending))
		snprintf(how, sizeof(how), "died of signal %d (%s)", WTERMSIG(ending),
			 strsignal(WTERMSIG(ending)));
	else
		snprintf(how, sizeof(how), "ended with status %d%s", WEXITSTATUS(ending),
			 meaning_of(WEXITSTATUS(ending)));
	messages_say(commands->messages, PACE_TROUBLE, "warning: --exec failed for %s: %s %s",
		     command->path, commands->options->command[0], how);
}

bool commands_tend(struct commands *commands, int64_t now_ns)
{
	bool any_ended = false;

	for (size_t i = commands->running.count; i-- > 0;) {
		struct running_command *command = &commands->running.items[i];
		int ending = 0;

		if (waitpid(command->pid, &ending, WNOHANG)) {
			note_end(commands, command, ending);
			forget(command);
			*command = commands->running.items[--commands->running.count];
			any_ended = true;
		} else if (now_ns >= command->deadline_ns && !command->was_killed) {
			/* It has no group yet if it has hardly started. */
			kill(command->pid, SIGKILL);
			kill(-command->pid, SIGKILL);
			command->was_killed = true;
		}
	}
	start_waiting(commands);
	return any_ended;
}

int64_t commands_deadline_ns(const struct commands *commands)
{
	int64_t first_ns = INT64_MAX;

	vec_for_each(command, &commands->running)
		if (!command->was_killed && command->deadline_ns < first_ns)
			first_ns = command->deadline_ns;
	return first_ns;
}

void commands_abandon(struct commands *commands)
{
	commands->skipped += commands->waiting.count;
	if (commands->waiting.count)
		log_warning("--exec is not run for the last %zu of the captures, from %s on",
			    commands->waiting.count, commands->waiting.items[0]);
	vec_for_each(command, &commands->running)
		log_status("--exec runs on for %s, as pid %d", command->path, command->pid);
}
