#include "base/io.h"
#include "base/text.h"
#include "keystore/agents.h"
#include "keystore/custody/unlock.h"
#include "keystore/entries.h"
#include "vault/command.h"
#include "vault/listing.h"
#include "vault/support/import_plan.h"
#include "vault/support/values.h"

enum { FILE_MAX = 16 << 20 };

struct import_options {
	struct import_choices choices;
	const char *dialect;
	bool dry_run;
};

static int check_dialect(const char *text, struct error *err)
{
	if (!equal(text, "node") && !equal(text, "python"))
		return fail(err, EINVAL, "expected node or python");
	return 0;
}

#define AT(field) offsetof(struct import_options, field)

static const struct option_spec own_options[] = {
	{"plain", OPTION_LIST, AT(choices.plain), "NAME", "Take this for a setting; globs work"},
	{"raw", OPTION_LIST, AT(choices.raw), "NAME", "Take this for a secret with no hosts"},
	{"dialect", OPTION_TEXT, AT(dialect), "node|python",
	 "Read backslashes and backticks as its dotenv does", check_dialect},
	{"dry-run", OPTION_FLAG, AT(dry_run), NULL, "Show what would be stored"},
	{0},
};

static const struct column columns[] = {
	{"NAME", "name"}, {"KIND", "kind"}, {"HOSTS", "hosts"}, {"NOTE", "note"}, {0}};

struct import {
	const struct invocation *call;
	struct store *store;
	struct dotenv file;
	json_t *rows;
};

static void import_cleanup(struct import *import)
{
	store_free(import->store);
	dotenv_cleanup(&import->file);
	json_decref(import->rows);
}

static int read_source(struct import *import, struct error *err)
{
	const struct import_options *options = import->call->options;
	const char *path = import->call->operands.items[0];
	enum dialect dialect = !options->dialect                 ? DIALECT_UNKNOWN
			       : equal(options->dialect, "node") ? DIALECT_NODE
								 : DIALECT_PYTHON;
	AUTO(buffer) text = {0};

	if (!equal(path, "-") && !equal(path, "/dev/stdin"))
		TRY(read_file(path, FILE_MAX, &text, err));
	else if (read_all(STDIN_FILENO, FILE_MAX, &text) < 0)
		return fail(err, EINVAL, "standard input is unreadable or over 16 MiB; check it");
	if (dotenv_parse(&text, dialect, import->call->arena, &import->file, err) < 0)
		return fail_within(err, "nothing was imported from %s", path);
	return 0;
}

/* Importing a file twice changes nothing, and neither replaces a value. */
static int compare_with_stored(struct import *import, struct imported *item, struct error *err)
{
	AUTO(secret) *stored = NULL;
	int64_t version = 0;
	int result = entry_value(import->store, invocation_agent(import->call), item->name, &stored,
				 &version, err);

	if (result < 0)
		return result == -ENOENT ? 0 : result;
	if (stored->len != strlen(item->value) || !equal((char *)stored->bytes, item->value))
		return fail(err, EEXIST,
			    "it is stored with another value; `vault rotate` it, or leave it out");
	item->left_out = "it is stored already";
	return 0;
}

static int store_item(struct import *import, struct imported *item, struct error *err)
{
	const struct import_options *options = import->call->options;

	if (!item->left_out)
		TRY(compare_with_stored(import, item, err));
	if (item->left_out)
		return 0;
	AUTO(secret) *value = secret_from(item->value, strlen(item->value));
	TRY(value_prepare(&item->binding, &value, err));
	if (options->dry_run)
		return 0;
	return entry_add(import->store, invocation_agent(import->call), item->name, &item->binding,
			 value, err);
}

static json_t *row_of(const struct imported *item)
{
	const struct binding *binding = &item->binding;
	bool shows = value_is_too_short(binding, strlen(item->value));
	const char *note = item->left_out ? item->left_out : shows ? "too short to mask" : NULL;

	return json_pack("{s:s, s:s, s:o, s:s?}", "name", item->name, "kind",
			 item->left_out ? "skipped" : binding_kind_name(binding), "hosts",
			 item->left_out ? json_array() : json_strings(&binding->hosts), "note",
			 note);
}

static int store_all(struct import *import, struct error *err)
{
	const struct invocation *call = import->call;
	const struct import_options *options = call->options;
	const char *name = NULL;
	json_t *value = NULL;

	TRY(agent_get(import->store, invocation_agent(call), call->arena, &(struct agent){0}, err));
	json_object_foreach (import->file.values, name, value) {
		struct imported item =
			import_plan(name, &import->file, &options->choices, call->arena);
		if (store_item(import, &item, err) < 0)
			return fail_within(err, "nothing was imported because of %s", name);
		json_array_append_new(import->rows, row_of(&item));
	}
	return 0;
}

static int run(const struct invocation *call, struct error *err)
{
	AUTO(import) import = {.call = call, .rows = json_array()};

	TRY(read_source(&import, err));
	TRY(store_open(&import.store, err));
	TRY(store_begin(import.store, SQL_WRITE_SYNCED, err));
	TRY(store_end(import.store, store_all(&import, err), err));
	listing_print(import.rows, columns, call->json, "The file sets no variable.");
	FOR_EACH_STRING (warning, &import.file.warnings)
		notice("warning: %s", warning);
	return 0;
}

const struct command command_import = {
	.name = "import",
	.operands = "FILE",
	.summary = "Store the variables of a .env file or a flat JSON object",
	.details = "It stores all or nothing, expands nothing, and leaves the file alone. A FILE "
		   "of -\n"
		   "is standard input.",
	.example = "vault import .env",
	.min_operands = 1,
	.max_operands = 1,
	.takes_agent = true,
	.takes_json = true,
	.groups = {{own_options}},
	.options_size = sizeof(struct import_options),
	.run = run,
};
