/* Shell completion. Each shell's script only hands the words typed so far back to this command. */
#include <stdio.h>

#include "base/text.h"
#include "vault/arguments.h"

#define BASH_SCRIPT                                                                               \
	"_%1$s() {\n"                                                                             \
	"\tmapfile -t COMPREPLY < <(%1$s completion words -- \"${COMP_WORDS[@]:1:COMP_CWORD}\" |" \
	" cut -f 1)\n"                                                                            \
	"}\n"                                                                                     \
	"complete -o default -F _%1$s %1$s\n"

/* zsh either loads the file from $fpath as the function's body, or sources it. */
#define ZSH_SCRIPT                                                                              \
	"#compdef %1$s\n"                                                                       \
	"_%1$s() {\n"                                                                           \
	"\tlocal -a found=(${(f)\"$(%1$s completion words -- \"${(@)words[2,CURRENT]}\")\"})\n" \
	"\tfound=(${found/$'\\t'/:})\n"                                                         \
	"\t_describe %1$s found || _default\n"                                                  \
	"}\n"                                                                                   \
	"if [[ $funcstack[1] == _%1$s ]]; then _%1$s; else compdef _%1$s %1$s; fi\n"

#define FISH_SCRIPT                                             \
	"function __%1$s_words\n"                               \
	"\tset -l typed (commandline -opc) (commandline -ct)\n" \
	"\t%1$s completion words -- $typed[2..]\n"              \
	"end\n"                                                 \
	"complete -c %1$s -f -n '__%1$s_words | string length -q' -a '(__%1$s_words)'\n"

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
	if (equal(operands->items[0], "bash"))
		return printf(BASH_SCRIPT, command_name) < 0;
	if (equal(operands->items[0], "zsh"))
		return printf(ZSH_SCRIPT, command_name) < 0;
	if (equal(operands->items[0], "fish"))
		return printf(FISH_SCRIPT, command_name) < 0;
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
