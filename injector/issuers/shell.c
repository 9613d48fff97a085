#include "injector/issuers/shell.h"

#include "base/io.h"
#include "keystore/custody/capture.h"
#include "keystore/custody/prompt.h"
#include "keystore/tasks.h"

#define SYSTEM_PATH "/usr/bin:/bin"

static bool is_within_any(const char *path, const struct strings *directories)
{
	FOR_EACH_STRING (directory, directories)
		if (path_is_within(path, directory))
			return true;
	return false;
}

static bool is_trusted(const char *directory, const struct task *tasks, size_t count)
{
	AUTO_FREE char *real = *directory == '/' ? realpath(directory, NULL) : NULL;

	for (size_t i = 0; real && i < count; i++)
		if (is_within_any(real, &tasks[i].writable) ||
		    is_within_any(directory, &tasks[i].writable))
			return false;
	return real;
}

static int add_trusted_path(struct store *store, const struct strings *untrusted,
			    struct arena *arena, struct strings *variables, struct error *err)
{
	struct strings directories = strings_split(arena, getenv("PATH") ?: "", ":"), kept = {0};
	struct task *tasks = NULL;
	size_t count = 0;

	TRY(task_list(store, NULL, true, arena, &tasks, &count, err));
	if (untrusted)
		ARENA_EXTEND(arena, tasks, count, &(struct task){.writable = *untrusted}, 1);
	FOR_EACH_STRING (directory, &directories)
		if (is_trusted(directory, tasks, count))
			strings_add(arena, &kept, directory);
	const char *path = kept.count ? strings_join(arena, &kept, ":") : SYSTEM_PATH;
	strings_add(arena, variables, arena_printf(arena, "PATH=%s", path));
	return 0;
}

static int make_environment(struct store *store, const struct shell_command *command,
			    struct arena *arena, struct strings *out, struct error *err)
{
	for (char **variable = environ; *variable; variable++)
		if (!command->stored || !starts_with(*variable, "PATH="))
			strings_add(arena, out, *variable);
	if (command->old_value)
		strings_add(arena, out, "VAULT_OLD_VALUE_FILE=/dev/fd/3");
	return command->stored ? add_trusted_path(store, command->untrusted, arena, out, err) : 0;
}

int shell_value(struct store *store, const struct shell_command *command, struct secret **out,
		struct error *err)
{
	const struct secret *old = command->old_value;
	struct strings environment = {0};
	AUTO(arena) arena = {0};
	AUTO(buffer) output = {0};
	AUTO_FD offered = old ? sealed_memfd("old value", old->bytes, old->len, err) : -1;

	if (old)
		TRY(offered);
	TRY(make_environment(store, command, &arena, &environment, err));
	const struct capture capture = {
		.what = "the command",
		.argv = (const char *[]){"/bin/sh", "-c", command->text, NULL},
		.environment = environment.items,
		.directory = command->stored ? "/" : NULL,
		.fds = (const int[]){-1, -1, command->quiet ? -1 : STDERR_FILENO, offered},
		.fd_count = old ? 4 : 3,
		.timeout = command->timeout,
		.limit = SECRET_MAX,
	};
	int status = capture_output(&capture, &output, err);
	TRY(status);
	if (status != 0)
		return fail(err, ECHILD, "the command failed with status %d; try it by itself",
			    status);
	AUTO(secret) *value = secret_from(output.bytes, output.len);
	drop_line_ending(value);
	if (value->len == 0)
		return fail(err, ENODATA, "the command printed nothing; it must print the value");
	*out = TAKE(value);
	return 0;
}
