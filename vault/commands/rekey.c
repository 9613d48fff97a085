#include "keystore/rekey.h"

#include "base/text.h"
#include "keystore/custody/cache.h"
#include "keystore/custody/unlock.h"
#include "vault/command.h"
#include "vault/support/progress.h"

static int run(const struct invocation *call UNUSED, struct error *err)
{
	AUTO(store) *store = NULL;

	TRY(store_open(&store, err));
	int result = store_rekey(store, progress_begin("Rekeying"), err);
	progress_end();
	TRY(result);
	/* An unlocked store stays so, and running tasks can then take up the new key. */
	if (cache_drop(store))
		TRY(cache_put(store, 15 * MINUTE, err));
	notice("the master key and every agent's key are new; older backups still have the old "
	       "ones");
	return 0;
}

const struct command command_rekey = {
	.name = "rekey",
	.summary = "Replace the master key and every agent's key",
	.details = "Key slots keep working. Run it after removing a slot whose key may be known.",
	.example = "vault rekey",
	.run = run,
};
