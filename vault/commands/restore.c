#include <libgen.h>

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

/* Beside the backup: in the store's directory it would keep secrets that are later removed. */
static int set_aside(struct store *store, const char *path, struct arena *arena, const char **out,
		     struct error *err)
{
	AUTO_FREE char *real = realpath(path, NULL);

	if (!real)
		return fail(err, EINVAL,
			    "--replace saves the present store beside the backup; save the backup "
			    "as a file first");
	*out = arena_printf(arena, "%s/replaced-%lld.backup", dirname(real),
			    (long long)clock_now());
	if (backup_file_write(store, *out, err) < 0)
		return fail_within(err, "cannot save the present store beside the backup");
	return 0;
}

static int replace(FILE *file, const char *path, struct arena *arena, struct error *err)
{
	AUTO(store) *store = NULL;
	const char *aside = "";
	bool replaced = false;

	TRY(store_open(&store, err));
	TRY(set_aside(store, path, arena, &aside, err));
	int result = store_revert(store, file, unlock_on_request, &replaced, err);
	if (!replaced)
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
	const char *path = call->operands.items[0];
	FILE *file = fopen(path, "re");

	if (!file)
		return fail(err, errno, "cannot open %s: %m; check the path", path);
	int result = *(const bool *)call->options ? replace(file, path, call->arena, err)
						  : restore(file, err);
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
