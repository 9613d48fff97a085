#include "vault/support/slot_choice.h"

#include "keystore/custody/prompt.h"

#define AT(field) offsetof(struct slot_choice, field)

const struct option_spec slot_choice_options[] = {
	{"keyring", OPTION_FLAG, AT(keyring), NULL, "Keep the key in the desktop's keyring"},
	{"passphrase", OPTION_FLAG, AT(passphrase), NULL, "Ask for a passphrase"},
	{"key-file", OPTION_TEXT, AT(key_file), "PATH", "Use this file, made if it is missing"},
	{0},
};

int slot_choice_count(const struct slot_choice *choice)
{
	return choice->keyring + choice->passphrase + (choice->key_file != NULL);
}

static int make_from_passphrase(struct arena *arena, struct new_slot *out, struct error *err)
{
	AUTO(secret) *first = NULL;
	AUTO(secret) *second = NULL;

	TRY(prompt_or_read("New passphrase: ", &first, err));
	if (isatty(STDIN_FILENO)) {
		TRY(prompt_hidden("The same again: ", &second, err));
		if (first->len != second->len ||
		    memcmp(first->bytes, second->bytes, first->len) != 0)
			return fail(err, EINVAL, "the two passphrases differ; try again");
	}
	return passphrase_make(first, arena, out, err);
}

int slot_choice_make(const struct slot_choice *choice, struct arena *arena, struct new_slot *out,
		     struct error *err)
{
	if (choice->key_file)
		return key_file_make(choice->key_file, arena, out, err);
	if (choice->keyring)
		return keyring_make(arena, out, err);
	return make_from_passphrase(arena, out, err);
}
