#include "base/text.h"
#include "injector/issuers/account.h"
#include "keystore/agents.h"
#include "keystore/custody/unlock.h"
#include "keystore/entries.h"
#include "keystore/terms/recognise.h"
#include "vault/command.h"
#include "vault/support/values.h"

struct set_options {
	struct binding binding;
	bool raw;
};

static const struct option_spec own_options[] = {
	{"raw", OPTION_FLAG, offsetof(struct set_options, raw), NULL,
	 "Bind it to no host, even if it is well known"},
	{0},
};

/* Asked before the value is typed. */
static int require_new_name(struct store *store, const struct invocation *call, struct error *err)
{
	const char *name = call->operands.items[0];
	struct entry entry;

	TRY(agent_get(store, invocation_agent(call), call->arena, &(struct agent){0}, err));
	int result = entry_get(store, invocation_agent(call), name, call->arena, &entry, err);

	if (result >= 0)
		return fail(err, EEXIST, "%s exists already; `vault rotate %s` replaces its value",
			    name, name);
	return result == -ENOENT ? 0 : result;
}

/* So that a mistake shows now, and not in the first task. */
static int check_account(struct store *store, const struct invocation *call,
			 const struct binding *binding, struct error *err)
{
	struct account account = {.store = store,
				  .arena = call->arena,
				  .agent = invocation_agent(call),
				  .name = call->operands.items[0],
				  .binding = binding,
				  .issuer = binding->mint};

	if (account_check(&account, "can-mint", err) < 0 || account_open(&account, err) < 0)
		return fail_within(err, "--mint %s", binding->mint);
	return 0;
}

static int run(const struct invocation *call, struct error *err)
{
	struct set_options *options = call->options;
	struct binding *binding = &options->binding;
	const char *name = call->operands.items[0];
	AUTO(store) *store = NULL;
	AUTO(secret) *value = NULL;

	TRY(entry_check_name(name, err));
	if (options->raw && binding_kind(binding) != ENTRY_RAW)
		return fail(err, EINVAL, "--raw does not go with --host, --plain or --admin");
	TRY(store_open(&store, err));
	TRY(require_new_name(store, call, err));
	if (binding_is_dynamic(binding))
		value = secret_new(0);
	else
		TRY(value_read(name, &value, err));
	if (!options->raw)
		recognise_binding(name, (const char *)value->bytes, call->arena, binding);
	TRY(binding_check(binding, err));
	if (binding->mint)
		TRY(check_account(store, call, binding, err));
	if (!binding_is_dynamic(binding))
		TRY(value_prepare(binding, &value, err));
	TRY(entry_add(store, invocation_agent(call), name, binding, value, err));
	notice("%s is %s", name, binding_describe(name, binding, call->arena));
	value_warn_if_short(name, binding, value->len);
	return 0;
}

const struct command command_set = {
	.name = "set",
	.operands = "NAME",
	.summary = "Store a secret",
	.details = "The value comes from a hidden prompt or standard input. A well-known key is "
		   "bound\n"
		   "to its provider's hosts; any other is raw unless --host is given.",
	.example = "vault set ANTHROPIC_API_KEY",
	.min_operands = 1,
	.max_operands = 1,
	.takes_agent = true,
	.groups = {{binding_options, offsetof(struct set_options, binding)}, {own_options}},
	.options_size = sizeof(struct set_options),
	.run = run,
};
