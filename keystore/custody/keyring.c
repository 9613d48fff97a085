/* Slots whose key is an item in the Secret Service. */
#include "keystore/custody/keyring.h"

#include "base/io.h"
#include "base/process.h"
#include "base/units.h"
#include "keystore/custody/capture.h"
#include "keystore/custody/slot_keys.h"

#define ANSWER_TIMEOUT (5 * SECOND)
#define DIALOG_TIMEOUT (2 * MINUTE)
#define WITHOUT_KEYRING "without a desktop, use a key file or a passphrase"

enum { ITEM_DIGITS = 32, KEY_DIGITS = 64 };

static int explain(int status, struct error *err)
{
	switch (status) {
	case KEYRING_DONE:
		return 0;
	case KEYRING_LOCKED:
		return fail(err, EACCES, "the keyring is locked; unlock it, or run `vault unlock`");
	case KEYRING_MISSING:
		return fail(err, ENOKEY,
			    "the store's key is not in this keyring; open the store with its "
			    "recovery key, and `vault slot add --keyring`");
	default:
		return fail(err, ENXIO, "no Secret Service keyring is running; " WITHOUT_KEYRING);
	}
}

static int ask(const char *verb, const struct slot *slot, int input, struct buffer *out,
	       struct error *err)
{
	AUTO(arena) arena = {0};
	const char *argv[] = {NULL, verb, slot_detail(slot), NULL};
	struct capture capture = {
		.what = "the keyring",
		.argv = argv,
		.environment = (const char *const *)environ,
		.fds = (const int[]){input, -1, -1},
		.fd_count = 3,
		.timeout = equal(verb, "unlock") ? DIALOG_TIMEOUT : ANSWER_TIMEOUT,
		.limit = 1024,
	};
	struct error cause;

	TRY(helper_path("vault-keyring", &arena, &argv[0], err));
	int status = capture_output(&capture, out, &cause);
	if (status < 0)
		return fail(err, ENXIO, "%s; " WITHOUT_KEYRING, cause.message);
	return explain(status, err);
}

int keyring_make(struct arena *arena, struct new_slot *out, struct error *err)
{
	char *digits = arena_alloc(arena, KEY_DIGITS + 1, 1);
	char item[ITEM_DIGITS + 1];
	AUTO(buffer) nothing = {0};

	random_hex(digits, KEY_DIGITS + 1);
	random_hex(item, sizeof item);
	AUTO(secret) *key = slot_key_from(digits, KEY_DIGITS);
	struct slot slot = {.id = slot_id_of(arena, key),
			    .kind = KEYRING_SLOT,
			    .parameters = slot_parameters_here(arena, item)};
	AUTO_FD input = sealed_memfd("slot", digits, KEY_DIGITS, err);
	TRY(input);
	TRY(ask("store", &slot, input, &nothing, err));
	*out = (struct new_slot){.slot = slot, .key = TAKE(key)};
	return 0;
}

int keyring_key(const struct slot *slot, bool may_ask, struct secret **out, struct error *err)
{
	AUTO(buffer) digits = {0};

	TRY(ask(may_ask ? "unlock" : "lookup", slot, -1, &digits, err));
	*out = slot_key_from(digits.bytes, digits.len);
	return 0;
}

int keyring_forget(const struct slot *slot, struct error *err)
{
	AUTO(buffer) nothing = {0};
	return ask("clear", slot, -1, &nothing, err);
}
