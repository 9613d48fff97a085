#include <stdio.h>

#include "keystore/custody/unlock.h"
#include "vault/listing.h"
#include "vault/support/audit_options.h"

static int run(const struct invocation *call, struct error *err)
{
	AUTO(store) *store = NULL;
	struct audit_chain chain;

	TRY(store_open(&store, err));
	TRY(audit_chain_of(store, &chain, err));
	/* A head that a power cut then lost would look like a rollback. */
	TRY(sql_sync(chain.db, err));

	struct audit_head_text head = audit_head_format(&chain.head);
	json_auto_t *result = json_pack("{ss sI ss}", "head", head.text, "sequence",
					(json_int_t)chain.head.sequence, "store", store_id(store));
	if (call->json)
		print_json(result);
	else
		puts(head.text);
	return 0;
}

const struct command command_audit_head = {
	.name = "audit head",
	.summary = "Print the log's present end, to keep elsewhere",
	.details =
		"`vault audit verify --head` then shows whether the whole store was rolled back.",
	.example = "vault audit head > head.txt",
	.takes_json = true,
	.run = run,
};
