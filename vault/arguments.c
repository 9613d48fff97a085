#include "vault/arguments.h"

#include "keystore/agents.h"

static const struct option_spec agent_option = {
	.name = "agent",
	.type = OPTION_TEXT,
	.offset = offsetof(struct invocation, agent),
	.placeholder = "NAME",
	.help = "The agent to act on",
};

static const struct option_spec json_option = {
	.name = "json",
	.type = OPTION_FLAG,
	.offset = offsetof(struct invocation, json),
	.help = "Print JSON",
};

const char *invocation_agent(const struct invocation *call)
{
	return call->agent ? call->agent : DEFAULT_AGENT;
}

const char *invocation_named_agent(const struct invocation *call)
{
	return call->operands.count ? call->operands.items[0] : DEFAULT_AGENT;
}

const struct flag *command_flags(const struct command *command, struct invocation *call)
{
	struct flag *flags = arena_alloc(call->arena, 1, sizeof *flags);
	size_t count = 0;

	call->options = arena_alloc(call->arena, 1, command->options_size);
	if (command->takes_agent)
		*ARENA_PUSH(call->arena, flags, count) = (struct flag){&agent_option, call};
	for (size_t i = 0; i < COUNT_OF(command->groups) && command->groups[i].table; i++) {
		void *fields = (char *)call->options + command->groups[i].offset;
		for (const struct option_spec *at = command->groups[i].table; at->name; at++)
			*ARENA_PUSH(call->arena, flags, count) = (struct flag){at, fields};
	}
	if (command->takes_json)
		*ARENA_PUSH(call->arena, flags, count) = (struct flag){&json_option, call};
	return flags;
}

/* Takes the flag at **words, and its value if that is the next word. */
static int take_flag(const struct flag *flags, char ***words, struct arena *arena,
		     struct error *err)
{
	const char *word = **words;
	const char *value = strchr(word, '=');
	const char *name = arena_copy(arena, word, strcspn(word, "="));

	while (flags->option && !(starts_with(name, "--") && equal(name + 2, flags->option->name)))
		flags++;
	if (!flags->option) {
		bool is_word =
			strlen(name) <= 20 && !name[strspn(name, "-abcdefghijklmnopqrstuvwxyz")];
		return fail(err, EINVAL, "unknown option%s%s", is_word ? " " : "",
			    is_word ? name : "");
	}
	if (value)
		value++;
	else if (flags->option->placeholder && (*words)[1] && !starts_with((*words)[1], "--"))
		value = *++*words;
	if (flags->option->placeholder && !value)
		return fail(err, EINVAL, "%s needs %s", name, flags->option->placeholder);
	if (flags->option->type != OPTION_LIST && option_is_set(flags->option, flags->fields))
		return fail(err, EINVAL, "%s is given twice", name);
	if (option_set(flags->option, flags->fields, value, arena, err) < 0)
		return fail_within(err, "%s", name);
	return 0;
}

int arguments_parse(const struct command *command, char **words, struct invocation *call,
		    struct error *err)
{
	const struct flag *flags = command_flags(command, call);
	bool flags_ended = false;

	for (; *words; words++) {
		if (flags_ended || **words != '-' || equal(*words, "-")) {
			strings_add(call->arena, &call->operands, *words);
			flags_ended |= command->wraps_command;
		} else if (equal(*words, "--")) {
			flags_ended = true;
		} else if (equal(*words, "--help") || equal(*words, "-h")) {
			return 1;
		} else {
			TRY(take_flag(flags, &words, call->arena, err));
		}
	}
	if (call->operands.count < command->min_operands)
		return fail(err, EINVAL, "%s needs %s", command->name, command->operands);
	if (call->operands.count > command->max_operands)
		return fail(err, EINVAL,
			    "too many arguments: %s takes %s, and never a secret value",
			    command->name, command->operands ? command->operands : "only options");
	return 0;
}
