#include <stdio.h>

#include "base/text.h"
#include "keystore/custody/unlock.h"
#include "keystore/entries.h"
#include "vault/command.h"

static int release(struct store *store, const struct invocation *call, struct secret **out,
		   struct error *err)
{
	const char *agent = invocation_agent(call), *name = call->operands.items[0];
	struct entry entry;
	int64_t version = 0;

	TRY(entry_get(store, agent, name, call->arena, &entry, err));
	if (binding_is_dynamic(&entry.binding))
		return fail(err, ENODATA, "%s has no stored value; each task's is fetched for it",
			    name);
	TRY(entry_value(store, agent, name, out, &version, err));
	const struct audit_event event = {
		.kind = "secret.reveal",
		.agent = agent,
		.secret = name,
		.detail = json_pack("{s:I}", "version", (json_int_t)version),
	};
	return store_record(store, &event, err);
}

/* Line by line, so that a key of several lines can be copied and a terminal obeys none of it. */
static void show(const struct secret *value)
{
	AUTO(buffer) text = {0};

	for (size_t at = 0; value && at < value->len;) {
		const unsigned char *end = memchr(value->bytes + at, '\n', value->len - at);
		size_t len = end ? (size_t)(end - value->bytes) - at : value->len - at;
		text_escape(&text, value->bytes + at, len);
		buffer_append_text(&text, "\n");
		at += len + 1;
	}
	/* Unbuffered, so that stdio keeps no copy. */
	setvbuf(stdout, NULL, _IONBF, 0);
	fputs(buffer_text(&text), stdout);
}

static int run(const struct invocation *call, struct error *err)
{
	AUTO(store) *store = NULL;
	AUTO(secret) *value = NULL;

	TRY(require_outside_task(err));
	if (!isatty(STDOUT_FILENO))
		return fail(err, ENOTTY,
			    "reveal writes only to a terminal; a program gets a secret through "
			    "`vault exec`");
	TRY(entry_check_name(call->operands.items[0], err));
	TRY(store_open(&store, err));
	TRY(store_begin(store, SQL_WRITE_SYNCED, err));
	TRY(store_end(store, release(store, call, &value, err), err));
	show(value);
	return 0;
}

const struct command command_reveal = {
	.name = "reveal",
	.operands = "NAME",
	.summary = "Show a secret's value on the terminal, and record that",
	.example = "vault reveal DATABASE_URL",
	.min_operands = 1,
	.max_operands = 1,
	.takes_agent = true,
	.run = run,
};
