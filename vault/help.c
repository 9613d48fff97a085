#include "vault/help.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/text.h"
#include "vault/arguments.h"

enum { LONGEST_NAME = 32, MOST_TYPING_ERRORS = 2 };

static void show(const char *format, ...) PRINTF_LIKE(1);
static void show(const char *format, ...)
{
	char text[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	AUTO_FREE char *named = text_with_command_name(text);
	fputs(named, stdout);
}

/* Commands that share a first word take one line: "slot list|add|remove". */
static void print_section(const struct command_section *section)
{
	show("\n%s\n", section->title);
	for (const struct command *const *at = section->commands; *at; at++) {
		const char *name = (*at)->name;
		size_t family_len = strcspn(name, " ") + 1;

		if (!name[family_len - 1]) {
			show("  %-11s %s\n", name, (*at)->summary);
			continue;
		}
		show("  %-11.*s %s", (int)family_len, name, name + family_len);
		for (; at[1] && strncmp(at[1]->name, name, family_len) == 0; at++)
			show(" | %s", at[1]->name + family_len);
		show("\n");
	}
}

void help_overview(const char *family)
{
	if (family) {
		AUTO_FREE char *prefix = xasprintf("%s ", family);
		FOR_EACH_COMMAND (command)
			if (starts_with(command->name, prefix))
				show("  vault %-14s %s\n", command->name, command->summary);
	} else {
		show("Usage: vault COMMAND [OPTIONS]\n"
		     "Runs agents in a sandbox on scoped, spend-capped tokens instead of your "
		     "keys.\n");
		for (const struct command_section *at = command_table; at->title; at++)
			print_section(at);
	}
	show("\n`vault COMMAND --help` gives a command's options and an example.\n");
}

void help_command(const struct command *command)
{
	AUTO(arena) arena = {0};
	struct invocation call = {.arena = &arena};
	const struct flag *flag = command_flags(command, &call);

	show("Usage: vault %s%s%s%s\n%s.\n", command->name, flag->option ? " [OPTIONS]" : "",
	     command->operands ? " " : "", command->operands ? command->operands : "",
	     command->summary);
	if (command->details)
		show("%s\n", command->details);
	if (flag->option)
		show("\n");
	for (; flag->option; flag++) {
		const struct option_spec *option = flag->option;
		show("  --%-24s %s\n",
		     arena_printf(&arena, "%s %s", option->name,
				  option->placeholder ? option->placeholder : ""),
		     option->help);
	}
	show("\nExample: %s\n", command->example);
}

static size_t edit_distance(const char *typed, const char *name, size_t name_len)
{
	size_t row[LONGEST_NAME + 1];

	for (size_t j = 0; j <= LONGEST_NAME; j++)
		row[j] = j;
	for (; *typed; typed++) {
		size_t diagonal = row[0]++;
		for (size_t j = 1; j <= name_len; j++) {
			size_t replaced = diagonal + (*typed != name[j - 1]);
			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[name_len];
}

const char *help_suggest(const char *typed)
{
	size_t least = MOST_TYPING_ERRORS + 1;
	const char *closest = NULL;

	FOR_EACH_COMMAND (command) {
		/* A single word is compared with first words only. */
		size_t len = strcspn(command->name, strchr(typed, ' ') ? "" : " ");
		size_t distance = edit_distance(typed, command->name, MIN(len, LONGEST_NAME));
		if (distance < least) {
			least = distance;
			closest = command->name;
		}
	}
	return closest;
}
