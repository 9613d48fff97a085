#include "keystore/sealed/books.h"

static void account_layout(struct codec *codec, void *fields)
{
	struct account *account = fields;

	codec_text(codec, &account->agent);
	codec_optional_text(codec, &account->parent);
	codec_number(codec, &account->since);
	codec_number(codec, &account->cap);
	codec_amount(codec, &account->max_requests);
	codec_amount(codec, &account->expires);
	codec_flag(codec, &account->revoked);
	codec_number(codec, &account->children);
	codec_number(codec, &account->spent);
	codec_number(codec, &account->estimated);
	codec_number(codec, &account->reserved);
	codec_number(codec, &account->requests);
	codec_number(codec, &account->unbounded);
}

static void reservation_layout(struct codec *codec, void *fields)
{
	struct reservation *reservation = fields;

	codec_number(codec, &reservation->amount);
	codec_flag(codec, &reservation->unbounded);
	codec_text(codec, &reservation->model);
}

static void spending_layout(struct codec *codec, void *fields)
{
	struct spending *spending = fields;

	codec_number(codec, &spending->day);
	codec_text(codec, &spending->agent);
	codec_text(codec, &spending->task);
	codec_text(codec, &spending->model);
	codec_number(codec, &spending->requests);
	codec_number(codec, &spending->input_tokens);
	codec_number(codec, &spending->output_tokens);
	codec_number(codec, &spending->spent);
	codec_number(codec, &spending->estimated);
}

const struct record_type account_type = {TREE_LIVE, "account/", account_layout};
const struct record_type reservation_type = {TREE_LIVE, "reserved/", reservation_layout};
const struct record_type live_spending_type = {TREE_LIVE, "spent/", spending_layout};
const struct record_type spending_type = {TREE_SPENDING, "", spending_layout};

int books_open(struct store *store, const char *task, struct arena *arena, struct books *out,
	       struct error *err)
{
	struct account account = {.task = task};
	struct stored_agent agent;
	int running = record_get(store, &account_type, task, arena, &account, err);

	if (running <= 0)
		return running;
	TRY(agent_load(store, account.agent, arena, &agent, err));
	*out = (struct books){.revoked = agent.revoked};
	TRY(agent_day_load(store, account.agent, &out->day, err));
	for (;;) {
		*ARENA_PUSH(arena, out->accounts, out->count) = account;
		out->revoked |= account.revoked;
		if (!account.parent)
			return 1;
		account.task = account.parent;
		TRY(record_require(store, &account_type, account.task, arena, &account, err));
	}
}

int books_save(struct store *store, const struct books *books, struct error *err)
{
	for (size_t i = 0; i < books->count; i++)
		TRY(record_put(store, &account_type, books->accounts[i].task, &books->accounts[i],
			       err));
	return record_put(store, &agent_day_type, books->accounts->agent, &books->day, err);
}

const char *reservation_name(struct arena *arena, const char *task, int64_t id)
{
	return arena_printf(arena, "%s/%lld", task, (long long)id);
}
