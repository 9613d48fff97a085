#include <inttypes.h>

#include "audit/export.h"
#include "keystore/custody/unlock.h"
#include "vault/listing.h"
#include "vault/support/audit_options.h"

struct options {
	const char *head;
	const char *export;
	const char *public_key;
};

static const struct option_spec verify_options[] = {
	{"head", OPTION_TEXT, offsetof(struct options, head), "HEAD",
	 "Also require this earlier head, which shows a rollback"},
	{"export", OPTION_TEXT, offsetof(struct options, export), "FILE",
	 "Check an export instead; this needs no store"},
	{"public-key", OPTION_TEXT, offsetof(struct options, public_key), "KEY",
	 "The key that must have signed the export"},
	{0},
};

static int verify_export(const struct options *options, bool as_json, struct error *err)
{
	json_auto_t *summary = NULL;

	if (!options->export || !options->public_key || options->head)
		return fail(err, EINVAL, "give --export and --public-key together, without --head");
	FILE *file = fopen(options->export, "re");
	if (!file)
		return fail(err, errno, "cannot open %s: %m; check the path", options->export);
	int result = audit_export_verify(file, options->public_key, &summary, err);
	fclose(file);
	TRY(result);
	if (!as_json)
		fputs("The export is as it was signed: ", stdout);
	print_json(summary);
	return 0;
}

static int verify_store(struct store *store, struct audit_check *check, bool as_json,
			struct error *err)
{
	TRY(audit_verify_aloud(store, check, err));
	TRY(store_verify(store, err));

	struct audit_head_text head = audit_head_format(&store_chain(store)->head);
	json_auto_t *result = json_pack("{sI sI ss}", "events", (json_int_t)check->checked,
					"pruned", (json_int_t)check->pruned, "head", head.text);
	if (as_json) {
		print_json(result);
		return 0;
	}
	printf("The store and its %" PRId64 " audit events are intact", check->checked);
	if (check->pruned)
		printf(" (%" PRId64 " older ones were pruned)", check->pruned);
	printf(".\nHead: %s\n", head.text);
	return 0;
}

static int run(const struct invocation *call, struct error *err)
{
	const struct options *options = call->options;
	struct audit_check check = {0};
	AUTO(store) *store = NULL;

	if (options->export || options->public_key)
		return verify_export(options, call->json, err);
	if (options->head && audit_head_parse(options->head, &check.witness, err) < 0)
		return fail_within(err, "--head");
	TRY(store_open(&store, err));
	TRY(store_begin(store, SQL_READ, err));
	return store_end(store, verify_store(store, &check, call->json, err), err);
}

const struct command command_audit_verify = {
	.name = "audit verify",
	.summary = "Check that no event or other row was changed, dropped or replayed",
	.example = "vault audit verify --head \"$(cat head.txt)\"",
	.takes_json = true,
	.groups = {{verify_options, 0}},
	.options_size = sizeof(struct options),
	.run = run,
};
