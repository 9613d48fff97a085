#include "base/text.h"
#include "keystore/custody/unlock.h"
#include "keystore/entries.h"
#include "vault/command.h"

static const struct option_spec options[] = {
	{"with", OPTION_TEXT, 0, "AGENT", "The agent that gets it too"},
	{0},
};

static int run(const struct invocation *call, struct error *err)
{
	const char *name = call->operands.items[0], *with = *(const char **)call->options;
	AUTO(store) *store = NULL;

	if (!with)
		return fail(err, EINVAL, "name the other agent, with --with AGENT");
	TRY(store_open(&store, err));
	TRY(entry_share(store, invocation_agent(call), name, with, err));
	notice("%s is shared with %s", name, with);
	return 0;
}

const struct command command_share = {
	.name = "share",
	.operands = "NAME",
	.summary = "Let another agent use a secret",
	.details = "It stays one secret: rotating or revoking it reaches every holder.",
	.example = "vault share ANTHROPIC_API_KEY --with reviewer",
	.min_operands = 1,
	.max_operands = 1,
	.takes_agent = true,
	.groups = {{options}},
	.options_size = sizeof(const char *),
	.run = run,
};
