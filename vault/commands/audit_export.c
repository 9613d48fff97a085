#include "audit/export.h"
#include "keystore/custody/unlock.h"
#include "vault/listing.h"
#include "vault/support/audit_options.h"

struct options {
	struct audit_options filter;
	bool public_key;
};

static const struct option_spec export_options[] = {
	{"public-key", OPTION_FLAG, offsetof(struct options, public_key), NULL,
	 "Print only the key that verifies this store's exports"},
	{0},
};

/* Signed with the events, so that a part of the log cannot pass for all of it. */
static json_t *describe(const struct audit_filter *filter)
{
	return json_pack("{so so so so sb so so}", "agent", json_text(filter->agent), "task",
			 json_text(filter->task), "secret", json_text(filter->secret), "kind",
			 json_text(filter->kind), "refused", filter->refusals_only, "since",
			 json_time(filter->since), "before", json_time(filter->before));
}

static int export(struct store *store, const struct audit_filter *filter, struct error *err)
{
	struct audit_check check = {0};

	TRY(audit_verify_aloud(store, &check, err));
	json_auto_t *about = json_pack("{ss sI so}", "store", store_id(store), "pruned",
				       (json_int_t)check.pruned, "filter", describe(filter));
	return audit_export(store_chain(store), filter, about, stdout, err);
}

static int run(const struct invocation *call, struct error *err)
{
	const struct options *options = call->options;
	AUTO(store) *store = NULL;
	struct audit_filter filter;

	TRY(audit_options_filter(&options->filter, call->agent, &filter, err));
	TRY(store_open(&store, err));
	TRY(store_begin(store, SQL_READ, err));
	if (!options->public_key)
		return store_end(store, export(store, &filter, err), err);
	puts(audit_public_key(store_chain(store)).text);
	return store_end(store, 0, err);
}

const struct command command_audit_export = {
	.name = "audit export",
	.summary = "Check the log, then print it as signed JSON Lines",
	.details = "Anyone can check it with `vault audit verify --export FILE --public-key KEY`.",
	.example = "vault audit export --since 30d > audit.jsonl",
	.takes_agent = true,
	.groups = {{audit_filter_options, offsetof(struct options, filter)}, {export_options, 0}},
	.options_size = sizeof(struct options),
	.run = run,
};
