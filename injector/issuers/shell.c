#include "injector/issuers/shell.h"

#include "base/io.h"
#include "keystore/custody/capture.h"
#include "keystore/custody/prompt.h"

#define SYSTEM_PATH "/usr/bin:/bin"

static bool is_trusted(const char *directory, const struct strings *untrusted)
{
	AUTO_FREE char *real = *directory == '/' ? realpath(directory, NULL) : NULL;

	for (size_t i = 0; real && untrusted && i < untrusted->count; i++)
		if (path_is_within(real, untrusted->items[i]) ||
		    path_is_within(directory, untrusted->items[i]))
			return false;
	return real;
}

static const char *trusted_path(const char *path, const struct strings *untrusted,
				struct arena *arena)
{
	struct strings directories = strings_split(arena, path, ":"), kept = {0};

	FOR_EACH_STRING (directory, &directories)
		if (is_trusted(directory, untrusted))
			strings_add(arena, &kept, directory);
	return kept.count ? strings_join(arena, &kept, ":") : SYSTEM_PATH;
}

static struct strings environment_for(const struct shell_command *command, struct arena *arena)
{
	struct strings variables = strings_none();

	for (char **variable = environ; *variable; variable++)
		if (!command->stored || !starts_with(*variable, "PATH="))
			strings_add(arena, &variables, *variable);
	if (command->stored)
		strings_add(arena, &variables,
			    arena_printf(
				    arena, "PATH=%s",
				    trusted_path(getenv("PATH") ?: "", command->untrusted, arena)));
	if (command->old_value)
		strings_add(arena, &variables, "VAULT_OLD_VALUE_FILE=/dev/fd/3");
	return variables;
}

int shell_value(const struct shell_command *command, struct secret **out, struct error *err)
{
	const struct secret *old = command->old_value;
	AUTO(arena) arena = {0};
	AUTO(buffer) output = {0};
	AUTO_FD offered = old ? sealed_memfd("old value", old->bytes, old->len, err) : -1;

	if (old)
		TRY(offered);
	const struct capture capture = {
		.what = "the command",
		.argv = (const char *[]){"/bin/sh", "-c", command->text, NULL},
		.environment = environment_for(command, &arena).items,
		.directory = command->stored ? "/" : NULL,
		.fds = (const int[]){-1, -1, STDERR_FILENO, offered},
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
