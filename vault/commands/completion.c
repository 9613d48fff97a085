/* Shell completion. Each shell's script only hands the words typed so far back to this command. */
#include <stdio.h>

#include "vault/arguments.h"

static const char *const scripts[][2] = {
	{"bash", "_" VAULT_COMMAND "() {\n"
		 "\tmapfile -t COMPREPLY < <(" VAULT_COMMAND
		 " completion words -- \"${COMP_WORDS[@]:1:COMP_CWORD}\" | cut -f 1)\n"
		 "}\n"
		 "complete -o default -F _" VAULT_COMMAND " " VAULT_COMMAND "\n"},
	{"zsh", "#compdef " VAULT_COMMAND "\n"
		"local -a found=(${(f)\"$(" VAULT_COMMAND
		" completion words -- \"${(@)words[2,CURRENT]}\")\"})\n"
		"found=(${found/$'\\t'/:})\n"
		"_describe " VAULT_COMMAND " found || _default\n"},
	{"fish",
	 "function __" VAULT_COMMAND "_words\n"
	 "\t" VAULT_COMMAND
	 " completion words -- (commandline -opc)[2..] (commandline -ct | string collect -a)\n"
	 "end\n"
	 "complete -c " VAULT_COMMAND " -a '(__" VAULT_COMMAND "_words)'\n"},
};

static void offer_flags(const struct command *command, const char *typed, struct arena *arena)
{
	struct invocation call = {.arena = arena};

	for (const struct flag *flag = command_flags(command, &call); flag->option; flag++)
		if (starts_with(arena_printf(arena, "--%s", flag->option->name), typed))
			printf("--%s\t%s\n", flag->option->name, flag->option->help);
}

/* Prints each way to finish the last word, with a tab and its meaning. */
static void offer(struct strings words, struct arena *arena)
{
	const char *typed = words.items[--words.count];
	const char *before = arena_printf(arena, "%s%s", strings_join(arena, &words, " "),
					  words.count ? " " : "");
	struct strings offered = {0};

	FOR_EACH_COMMAND (command) {
		if (*typed == '-' && !strstr(before, " -- ") &&
		    starts_with(before, arena_printf(arena, "%s ", command->name)))
			offer_flags(command, typed, arena);
		if (!starts_with(command->name, before))
			continue;
		const char *rest = command->name + strlen(before);
		const char *word = arena_copy(arena, rest, strcspn(rest, " "));
		if (starts_with(word, typed) && !strings_contain(&offered, word))
			printf("%s\t%s\n", word, equal(word, rest) ? command->summary : "...");
		strings_add(arena, &offered, word);
	}
}

static int run(const struct invocation *call, struct error *err)
{
	const struct strings *operands = &call->operands;

	if (equal(operands->items[0], "words") && operands->count > 1) {
		offer((struct strings){operands->items + 1, operands->count - 1}, call->arena);
		return 0;
	}
	for (size_t i = 0; i < COUNT_OF(scripts); i++)
		if (equal(operands->items[0], scripts[i][0]))
			return fputs(scripts[i][1], stdout) < 0;
	return fail(err, EINVAL, "name a shell: bash, zsh or fish");
}

const struct command command_completion = {
	.name = "completion",
	.operands = "bash|zsh|fish",
	.summary = "Print a shell's completion script",
	.example = "source <(vault completion bash)",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.works_in_task = true,
	.run = run,
};
