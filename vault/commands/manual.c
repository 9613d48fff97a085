/* The manual page, made from the command table. */
#include <stdio.h>

#include "base/text.h"
#include "vault/arguments.h"

static const char *const variables[][2] = {
	{"VAULT_DIR", "The store's directory; by default $XDG_DATA_HOME/vault."},
	{"VAULT_KEY_FILE", "A key file to use instead of the remembered one."},
	{"VAULT_URL", "A PostgreSQL database that holds a shared store."},
	{"VAULT_TASK", "Inside a task, its id."},
	{"NO_COLOR", "Turns colour off."},
};

/* Prints lines of roff requests, then text that roff shows as it is. */
static void put(const char *requests, const char *text)
{
	AUTO_FREE char *named = text_with_command_name(text);

	printf("%s\\&", requests);
	for (const char *at = named; *at; at++) {
		if (strchr("\\-'`", *at))
			printf("\\N'%d'", *at);
		else if (*at == '\n')
			fputs("\n\\&", stdout);
		else
			putchar(*at);
	}
	putchar('\n');
}

static void put_command(const struct command *command, struct arena *arena)
{
	struct invocation call = {.arena = arena};

	put(".SS\n", arena_printf(arena, "vault %s %s", command->name, command->operands ?: ""));
	put(".PP\n", arena_printf(arena, "%s. %s", command->summary, command->details ?: ""));
	for (const struct flag *flag = command_flags(command, &call); flag->option; flag++) {
		const struct option_spec *option = flag->option;
		put(".TP 26\n.B\n",
		    arena_printf(arena, "--%s %s", option->name, option->placeholder ?: ""));
		put("", option->help);
	}
	put(".PP\n", arena_printf(arena, "Example: %s", command->example));
}

static int run(const struct invocation *call, struct error *err)
{
	(void)err;
	printf(".TH %1$s 1 \"\" \"vault " VAULT_VERSION "\"\n.nh\n.ad l\n.SH NAME\n"
	       "%1$s \\- run agents in a sandbox on scoped, spend-capped tokens\n",
	       command_name);
	put(".SH SYNOPSIS\n", "vault COMMAND [OPTIONS]");
	for (const struct command_section *section = command_table; section->title; section++) {
		put(".SH\n", section->title);
		for (const struct command *const *at = section->commands; *at; at++)
			put_command(*at, call->arena);
	}
	puts(".SH ENVIRONMENT");
	for (size_t i = 0; i < COUNT_OF(variables); i++)
		printf(".TP\n.B %s\n%s\n", variables[i][0], variables[i][1]);
	put(".SH EXIT STATUS\n",
	    "0 on success, 1 on failure and 2 for wrong usage. `vault exec` returns its command's "
	    "status, or 124 on a timeout, 125 if it failed itself, 126 or 127 if the command "
	    "cannot be run, and 128 plus the number of a signal that ended it.");
	return 0;
}

const struct command command_manual = {
	.name = "manual",
	.summary = "Print the manual page",
	.example = "vault manual | man -l -",
	.works_in_task = true,
	.run = run,
};
