#include "base/io.h"
#include "base/text.h"
#include "keystore/backup.h"
#include "keystore/custody/unlock.h"
#include "vault/command.h"
#include "vault/support/backup_file.h"

static const struct option_spec options[] = {
	{"replace", OPTION_FLAG, 0, NULL,
	 "Put this store back; its slots, revocations and spend stay"},
	{0},
};

static int replace(FILE *file, struct arena *arena, struct error *err)
{
	AUTO(store) *store = NULL;
	const char *directory = NULL;

	TRY(store_open(&store, err));
	TRY(store_directory(arena, &directory, err));
	TRY(make_directories(directory, 0700, err));
	const char *aside =
		arena_printf(arena, "%s/replaced-%lld.backup", directory, (long long)clock_now());
	TRY(backup_file_write(store, aside, err));
	int result = store_revert(store, file, unlock_on_request, err);
	/* An error in the last step comes after the store has been replaced. */
	if (result == -EINVAL || result == -EBADMSG)
		unlink(aside);
	TRY(result);
	notice("restored; the store as it was is in %s", aside);
	return 0;
}

static int restore(FILE *file, struct error *err)
{
	TRY(store_restore(file, unlock_on_request, err));
	notice("restored; revoke again whatever was revoked after this backup was made");
	return 0;
}

static int run(const struct invocation *call, struct error *err)
{
	FILE *file = fopen(call->operands.items[0], "re");

	if (!file)
		return fail(err, errno, "cannot open %s: %m; check the path",
			    call->operands.items[0]);
	int result =
		*(const bool *)call->options ? replace(file, call->arena, err) : restore(file, err);
	fclose(file);
	return result;
}

const struct command command_restore = {
	.name = "restore",
	.operands = "FILE",
	.summary = "Make the store from a backup",
	.details =
		"It opens with a key file or keyring, or asks for the passphrase or recovery key.",
	.example = "vault restore ~/vault.backup",
	.min_operands = 1,
	.max_operands = 1,
	.groups = {{options}},
	.options_size = sizeof(bool),
	.run = run,
};
