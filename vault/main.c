/* Finds the command, runs it, and prints its error once. */
#include <fcntl.h>
#include <stdio.h>

#include "base/secret.h"
#include "base/text.h"
#include "injector/task/inside.h"
#include "vault/arguments.h"
#include "vault/help.h"

/* Otherwise the store could be opened as descriptor 1, and then be printed into. */
static void occupy_standard_descriptors(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			_exit(EXIT_VAULT_FAILED);
}

static bool asks_for_help(const char *word)
{
	return !word || equal(word, "--help") || equal(word, "-h");
}

static int run(const struct command *command, char **words)
{
	AUTO(arena) arena = {0};
	struct invocation call = {.arena = &arena};
	struct error err;
	int status = arguments_parse(command, words, &call, &err);

	if (status < 0) {
		notice("%s; see `vault %s --help`", err.message, command->name);
		return command->wraps_command ? EXIT_VAULT_FAILED : EXIT_USAGE;
	}
	if (status > 0) {
		help_command(command);
		return EXIT_SUCCESS;
	}
	if (!command->works_in_task && inside_task())
		status = inside_refuse(command->name, &err);
	else
		status = command->run(&call, &err);
	if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		status = fail(&err, errno, "cannot write the output: %m");
	if (status >= 0)
		return status;
	notice("%s", err.message);
	return command->wraps_command ? EXIT_VAULT_FAILED : EXIT_FAILURE;
}

static int dispatch(char **words)
{
	AUTO_FREE char *two_words = xasprintf("%s %s", words[0], words[1] ? words[1] : "");
	AUTO_FREE char *family = xasprintf("%s ", words[0]);
	bool is_family = false;

	FOR_EACH_COMMAND (command) {
		if (equal(command->name, words[0]))
			return run(command, words + 1);
		if (equal(command->name, two_words))
			return run(command, words + 2);
		is_family |= starts_with(command->name, family);
	}
	if (is_family && asks_for_help(words[1])) {
		help_overview(words[0]);
		return words[1] ? EXIT_SUCCESS : EXIT_USAGE;
	}
	const char *suggestion = help_suggest(is_family ? two_words : words[0]);
	if (suggestion)
		notice("unknown command; did you mean `vault %s`?", suggestion);
	else
		notice("unknown command; see `vault %s--help`", is_family ? family : "");
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	char **words = argv + (argc > 0);
	struct error err;

	occupy_standard_descriptors();
	if (words[0] && equal(words[0], "help")) {
		/* `vault help set` is `vault set --help`. */
		memmove(words, words + 1, (size_t)(argc - 2) * sizeof *words);
		words[argc - 2] = "--help";
	}
	if (asks_for_help(words[0])) {
		help_overview(NULL);
		return words[0] ? EXIT_SUCCESS : EXIT_USAGE;
	}
	if (equal(words[0], "--version"))
		return puts("vault " VAULT_VERSION) < 0;
	if (secret_protect_process(&err) < 0) {
		notice("%s", err.message);
		return EXIT_VAULT_FAILED;
	}
	json_setup();
	int status = dispatch(words);
	/* A leak checker's exit handler needs ptrace, which no task has. */
	if (inside_task() && fflush(NULL) == 0)
		_exit(status);
	return status;
}
