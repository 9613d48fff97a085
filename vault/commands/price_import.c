#include <stdio.h>

#include "base/io.h"
#include "keystore/custody/unlock.h"
#include "vault/command.h"
#include "vault/support/owner_prices.h"

enum { FILE_MAX = 16 << 20 };

static int run(const struct invocation *call, struct error *err)
{
	const char *path = call->operands.items[0];
	AUTO(buffer) file = {0};
	AUTO(store) *store = NULL;
	struct price_list list = {0};
	size_t skipped = 0;

	TRY(read_file(path, FILE_MAX, &file, err));
	if (prices_from_litellm(&file, price_date_today(call->arena), call->arena, &list, &skipped,
				err) < 0)
		return fail_within(err, "cannot import %s", path);
	TRY(store_open(&store, err));

	const struct audit_event event = {
		"price.import",
		.detail = json_pack("{sI}", "models", (json_int_t)list.count),
	};
	TRY(owner_prices_change(store, &list, &event, err));
	printf("Imported %zu price%s for new tasks.", list.count, list.count == 1 ? "" : "s");
	if (skipped > 0)
		printf(" Left out %zu: not chat or embedding, or no price per token.", skipped);
	printf("\n");
	return 0;
}

const struct command command_price_import = {
	.name = "price import",
	.operands = "FILE",
	.summary = "Import LiteLLM's price list",
	.details = "Imported prices replace built-in ones, but none from `vault price set`.",
	.example = "vault price import model_prices_and_context_window.json",
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
