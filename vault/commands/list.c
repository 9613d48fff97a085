#include "base/units.h"
#include "keystore/custody/unlock.h"
#include "keystore/entries.h"
#include "vault/command.h"
#include "vault/listing.h"

static const struct option_spec own_options[] = {
	{"due", OPTION_FLAG, 0, NULL, "Only those that are due for rotation, or withheld"},
	{0},
};

static void format_age_cell(struct buffer *cell, const json_t *value, const json_t *row)
{
	int64_t age = json_integer_value(value) * SECOND;
	int64_t unit = age >= DAY ? DAY : age >= HOUR ? HOUR : age >= MINUTE ? MINUTE : SECOND;

	buffer_append_text(cell, age > 0 ? format_duration(age - age % unit).text : "new");
	if (json_is_true(json_object_get(row, "due")))
		buffer_append_text(cell, " (due)");
}

static const struct column columns[] = {
	{"NAME", "name"},
	{"KIND", "kind"},
	{"HOSTS", "hosts"},
	{"VERSION", "version"},
	{"AGE", "age_seconds", format_age_cell},
	{"LAST USE", "last_used"},
	{"EXPOSURE", "exposure"},
	{0},
};

static const char *exposure_of(const struct entry *entry)
{
	if (entry->withheld)
		return "withheld";
	return entry->delivered_raw && !entry->binding.plain ? "given raw" : "none";
}

static json_t *row_of(const struct entry *entry, int64_t now)
{
	const struct binding *binding = &entry->binding;
	int64_t due = binding_due(binding, entry->rotated);

	return json_pack("{s:o, s:s, s:o, s:I, s:o, s:o, s:I, s:o, s:b, s:o, s:s, s:b, s:o, s:o}",
			 "name", json_text(entry->name), "kind", binding_kind_name(binding),
			 "hosts", json_strings(&binding->hosts), "version",
			 (json_int_t)entry->version, "created", json_time(entry->created),
			 "rotated", json_time(entry->rotated), "age_seconds",
			 (json_int_t)((now - entry->rotated) / SECOND), "due_at", json_time(due),
			 "due", due && due <= now, "last_used", json_time(entry->last_used),
			 "exposure", exposure_of(entry), "withheld", entry->withheld, "agents",
			 json_strings(&entry->holders), "options",
			 options_to_json(binding_options, binding));
}

static int run(const struct invocation *call, struct error *err)
{
	const bool *due_only = call->options;
	AUTO(store) *store = NULL;
	json_auto_t *rows = json_array();
	struct entry *entries = NULL;
	size_t count = 0;

	TRY(store_open(&store, err));
	TRY(entry_list(store, invocation_agent(call), call->arena, &entries, &count, err));
	int64_t now = clock_now();
	for (size_t i = 0; i < count; i++) {
		int64_t due = binding_due(&entries[i].binding, entries[i].rotated);
		if (!*due_only || entries[i].withheld || (due && due <= now))
			json_array_append_new(rows, row_of(&entries[i], now));
	}
	listing_print(rows, columns, call->json,
		      *due_only ? "Nothing is due."
				: "No secrets yet; `vault set NAME` stores one.");
	return 0;
}

const struct command command_list = {
	.name = "list",
	.summary = "List secrets, without their values",
	.example = "vault list --due",
	.takes_agent = true,
	.takes_json = true,
	.groups = {{own_options}},
	.options_size = sizeof(bool),
	.run = run,
};
