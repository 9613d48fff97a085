#include "keystore/custody/slot_keys.h"
#include "keystore/custody/unlock.h"
#include "vault/command.h"
#include "vault/listing.h"

static const struct column columns[] = {
	{"ID", "id"},           {"KIND", "kind"}, {"MACHINE", "machine"},
	{"CREATED", "created"}, {"FILE", "file"}, {0},
};

static json_t *row_of(const struct slot *slot, struct arena *arena)
{
	bool is_file = equal(slot->kind, KEY_FILE_SLOT);
	bool has_machine = is_file || equal(slot->kind, KEYRING_SLOT);
	const char *machine = arena_copy(arena, slot->parameters, strcspn(slot->parameters, " "));

	return json_pack("{s:o, s:o, s:o, s:o, s:o}", "id", json_text(slot->id), "kind",
			 json_text(slot->kind), "machine", json_text(has_machine ? machine : NULL),
			 "created", json_time(slot->created), "file",
			 json_text(is_file ? slot_detail(slot) : NULL));
}

static int run(const struct invocation *call, struct error *err)
{
	AUTO(store) *store = NULL;
	json_auto_t *rows = json_array();
	struct slot *slots = NULL;
	size_t count = 0;

	TRY(require_outside_task(err));
	TRY(store_connect(&store, err));
	/* Somebody who cannot open the store needs this list most. A key only authenticates it. */
	if (unlock_by_slot(store, false, err) == -EBADMSG)
		return -EBADMSG;
	TRY(slot_list(store, call->arena, &slots, &count, err));
	for (size_t i = 0; i < count; i++)
		json_array_append_new(rows, row_of(&slots[i], call->arena));
	listing_print(rows, columns, call->json, "No slots.");
	return 0;
}

const struct command command_slot_list = {
	.name = "slot list",
	.summary = "List the ways to open the store",
	.example = "vault slot list",
	.takes_json = true,
	.run = run,
};
