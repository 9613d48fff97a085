#include "base/text.h"
#include "keystore/custody/unlock.h"
#include "keystore/entries.h"
#include "vault/command.h"
#include "vault/support/values.h"

static int run(const struct invocation *call, struct error *err)
{
	const char *agent = invocation_agent(call), *name = call->operands.items[0];
	AUTO(store) *store = NULL;
	AUTO(secret) *value = NULL;
	struct entry entry;

	TRY(entry_check_name(name, err));
	TRY(store_open(&store, err));
	TRY(entry_get(store, agent, name, call->arena, &entry, err));
	TRY(value_read(name, &value, err));
	TRY(value_prepare(&entry.binding, &value, err));
	TRY(entry_rotate(store, agent, name, value, err));
	notice("%s is now at version %lld", name, (long long)entry.version + 1);
	return 0;
}

const struct command command_rotate = {
	.name = "rotate",
	.operands = "NAME",
	.summary = "Replace a secret's value, also under running tasks",
	.example = "vault rotate ANTHROPIC_API_KEY",
	.min_operands = 1,
	.max_operands = 1,
	.takes_agent = true,
	.run = run,
};
