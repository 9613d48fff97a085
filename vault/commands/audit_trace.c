#include "audit/trace.h"
#include "keystore/custody/unlock.h"
#include "vault/listing.h"
#include "vault/support/audit_options.h"
#include "vault/support/subject.h"

static void format_link(struct buffer *cell, const json_t *link, const json_t *row)
{
	const char *from = json_text_at(row, "from"), *directory = json_text_at(row, "directory");

	if (directory)
		buffer_printf(cell, "used %s after %s", directory, from);
	else if (from)
		buffer_printf(cell, "sub-task of %s", from);
	else
		buffer_append_text(cell, json_string_value(link));
}

/* {"a": "raw", "b": 2} shows as "a (raw), b (2)". */
static void format_members(struct buffer *cell, const json_t *members, const json_t *row UNUSED)
{
	const char *key = NULL;
	json_t *value = NULL;

	json_object_foreach ((json_t *)members, key, value) {
		buffer_printf(cell, "%s%s (", cell->len ? ", " : "", key);
		if (json_is_string(value))
			buffer_append_text(cell, json_string_value(value));
		else
			json_append(cell, value);
		buffer_append_text(cell, ")");
	}
}

static const struct column columns[] = {
	{"TASK", "task"},
	{"AGENT", "agent"},
	{"STARTED", "started"},
	{"PROGRAM", "program"},
	{"WHY", "link", format_link},
	{"SPENT", "spent_usd", format_dollars_cell},
	{"REFUSED", "refused"},
	{"SECRETS", "secrets", format_members},
	{"HOSTS", "hosts", format_members},
	{"COULD WRITE", "writable"},
	{0},
};

static int run(const struct invocation *call, struct error *err)
{
	AUTO(store) *store = NULL;
	json_auto_t *tasks = NULL;
	struct audit_chain chain;
	struct subject subject;

	TRY(subject_of(call, &subject, err));
	TRY(store_open(&store, err));
	TRY(audit_chain_of(store, &chain, err));
	TRY(audit_trace(&chain, &(struct audit_filter){subject.agent, subject.task, subject.secret},
			&tasks, err));
	listing_print(
		tasks, columns, call->json,
		"No task in the log matches; `vault audit log --kind task.start` shows them all.");
	return 0;
}

const struct command command_audit_trace = {
	.name = "audit trace",
	.summary = "Show what an agent, task or secret touched",
	.details = "It follows sub-tasks, and tasks that used a directory which a traced task "
		   "could write.",
	.example = "vault audit trace --agent coder",
	.takes_agent = true,
	.takes_json = true,
	.groups = {{subject_options, 0}},
	.options_size = sizeof(struct subject),
	.run = run,
};
