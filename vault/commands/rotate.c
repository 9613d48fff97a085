#include "base/text.h"
#include "injector/issuers/rotation.h"
#include "keystore/agents.h"
#include "keystore/custody/unlock.h"
#include "vault/command.h"
#include "vault/support/replacement.h"

#define LONGEST_GRACE (10 * MINUTE)

struct rotate_options {
	bool at_provider;
	const char *with;
	bool generate;
	bool rollback;
	bool keep;
	bool due;
	struct amount every;
	const char *admin_key;
	struct strings params;
	struct amount grace;
};

#define AT(field) offsetof(struct rotate_options, field)

static const struct option_spec own_options[] = {
	{"at-provider", OPTION_FLAG, AT(at_provider), NULL,
	 "Make a key there and revoke the old: OpenAI, OpenRouter, AWS"},
	{"with", OPTION_TEXT, AT(with), "COMMAND", "Take the value that this prints"},
	{"generate", OPTION_FLAG, AT(generate), NULL, "Make a random value"},
	{"rollback", OPTION_FLAG, AT(rollback), NULL, "Go back to the value before"},
	{"keep", OPTION_FLAG, AT(keep), NULL, "Keep the value, and stop withholding it"},
	{"due", OPTION_FLAG, AT(due), NULL, "Rotate all that are due, in place of NAME"},
	{"every", OPTION_DURATION, AT(every), "DURATION",
	 "Fall due this often, to rotate this way"},
	{"admin-key", OPTION_TEXT, AT(admin_key), "NAME", "As for `vault set`; it is remembered"},
	{"param", OPTION_LIST, AT(params), "KEY=VALUE", "As for `vault set`; they are remembered"},
	{"grace", OPTION_DURATION, AT(grace), "DURATION",
	 "Wait before revoking the old key (5s if tasks use it)"},
	{0},
};

static const char *method_of(const struct rotate_options *options)
{
	return options->at_provider ? BY_PROVIDER : options->generate ? BY_RANDOM : options->with;
}

static bool changes_binding(const struct rotate_options *options)
{
	return options->every.set || options->admin_key || options->params.count;
}

static int remember(const struct rotate_options *options, struct replacement *replacement,
		    struct error *err)
{
	struct binding *binding = &replacement->entry.binding;

	if (options->every.set) {
		binding->rotate_every = options->every;
		binding->rotate_with = method_of(options) ?: binding->rotate_with;
	}
	if (options->admin_key)
		binding->admin_key = options->admin_key;
	if (options->params.count)
		binding->params = options->params;
	TRY(binding_check(binding, err));
	if (options->at_provider &&
	    rotation_check(replacement->store, replacement->agent, &replacement->entry, err) < 0)
		return fail_within(err, "%s is not rotated", replacement->entry.name);
	return entry_rebind(replacement->store, replacement->agent, replacement->entry.name,
			    binding, err);
}

static int rotate_named(struct replacement *replacement, const struct invocation *call,
			struct error *err)
{
	const struct rotate_options *options = call->options;

	TRY(entry_get(replacement->store, replacement->agent, call->operands.items[0], call->arena,
		      &replacement->entry, err));
	if (changes_binding(options))
		TRY(remember(options, replacement, err));
	if (options->keep)
		return replace_by_same(replacement, err);
	if (options->rollback)
		return replace_by_previous(replacement, err);
	if (method_of(options))
		return replace_with(replacement, method_of(options), options->every.set, err);
	return replace_by_hand(replacement, err);
}

static int rotate_if_due(struct replacement *replacement, struct error *err)
{
	const struct entry *entry = &replacement->entry;
	int64_t due = binding_due(&entry->binding, entry->rotated);

	if (entry->binding.plain)
		return 0;
	int unfinished = rotation_is_unfinished(replacement->store, entry, err);
	TRY(unfinished);
	if (unfinished)
		return replace_with(replacement, BY_PROVIDER, true, err);
	if (!due || due > clock_now())
		return 0;
	if (!entry->binding.rotate_with)
		return fail(err, ENOTSUP, "%s is due, and has no --rotate-with; `vault rotate %s`",
			    entry->name, entry->name);
	return replace_with(replacement, entry->binding.rotate_with, true, err);
}

/* Returns the number of failures, each of which it has reported. */
static int rotate_due_of_agent(struct replacement *replacement, bool among_all, struct error *err)
{
	struct entry *entries = NULL;
	size_t count = 0;
	int failures = 0;

	TRY(entry_list(replacement->store, replacement->agent, replacement->arena, &entries, &count,
		       err));
	for (size_t i = 0; i < count; i++) {
		/* A shared secret is rotated once, for its first holder. */
		if (among_all && !equal(entries[i].holders.items[0], replacement->agent))
			continue;
		replacement->entry = entries[i];
		if (rotate_if_due(replacement, err) < 0) {
			notice("agent %s: %s", replacement->agent, err->message);
			failures++;
		}
	}
	return failures;
}

static int rotate_due(struct replacement *replacement, const struct invocation *call,
		      struct error *err)
{
	struct agent *agents = &(struct agent){.name = call->agent};
	size_t count = 1;
	int status = EXIT_SUCCESS;

	if (!call->agent)
		TRY(agent_list(replacement->store, call->arena, &agents, &count, err));
	for (size_t i = 0; i < count; i++) {
		replacement->agent = agents[i].name;
		int failures = rotate_due_of_agent(replacement, !call->agent, err);
		TRY(failures);
		status = failures ? EXIT_FAILURE : status;
	}
	return status;
}

static int check_usage(const struct invocation *call, struct error *err)
{
	const struct rotate_options *options = call->options;

	if (options->at_provider + !!options->with + options->generate + options->rollback +
		    options->keep + options->due >
	    1)
		return fail(
			err, EINVAL,
			"give only one of --at-provider, --with, --generate, --rollback, --keep "
			"and --due");
	if (options->due == (call->operands.count == 1))
		return fail(err, EINVAL, "rotate takes either NAME or --due");
	if (options->due && changes_binding(options))
		return fail(err, EINVAL, "--every, --admin-key and --param need NAME");
	if (options->grace.value > LONGEST_GRACE)
		return fail(err, EINVAL, "--grace takes at most 10m");
	return options->due ? 0 : entry_check_name(call->operands.items[0], err);
}

static int run(const struct invocation *call, struct error *err)
{
	const struct rotate_options *options = call->options;
	AUTO(store) *store = NULL;

	TRY(check_usage(call, err));
	TRY(store_open(&store, err));
	struct replacement replacement = {.store = store,
					  .arena = call->arena,
					  .agent = invocation_agent(call),
					  .grace = options->grace};
	return options->due ? rotate_due(&replacement, call, err)
			    : rotate_named(&replacement, call, err);
}

const struct command command_rotate = {
	.name = "rotate",
	.operands = "NAME",
	.summary = "Replace a secret's value, also under running tasks",
	.details = "Without a flag, the value comes from a hidden prompt or standard input. The "
		   "command\n"
		   "of --with can read the old value from the file $VAULT_OLD_VALUE_FILE.",
	.example = "vault rotate ANTHROPIC_API_KEY",
	.max_operands = 1,
	.takes_agent = true,
	.groups = {{own_options}},
	.options_size = sizeof(struct rotate_options),
	.run = run,
};
