#include "keystore/custody/unlock.h"
#include "base/text.h"
#include "base/units.h"
#include "keystore/custody/cache.h"
#include "vault/command.h"

#define DEFAULT_DURATION (15 * MINUTE)
#define LONGEST_DURATION (30 * DAY)

static const struct option_spec own_options[] = {
	{"for", OPTION_DURATION, 0, "DURATION", "How long it stays open (15m)"},
	{0},
};

static int run(const struct invocation *call, struct error *err)
{
	const struct amount *wanted = call->options;
	int64_t duration = amount_or(*wanted, DEFAULT_DURATION);
	AUTO(store) *store = NULL;

	if (duration < SECOND || duration > LONGEST_DURATION)
		return fail(err, EINVAL, "--for takes from 1s to 30d");
	TRY(require_outside_task(err));
	TRY(store_connect(&store, err));
	TRY(unlock_on_request(store, err));
	TRY(cache_put(store, duration, err));
	notice("unlocked for %s, or until `vault lock`", format_duration(duration).text);
	return 0;
}

const struct command command_unlock = {
	.name = "unlock",
	.summary = "Keep the store open for a while, in the kernel's keyring",
	.details = "The passphrase or recovery key comes from a hidden prompt or standard input.",
	.example = "vault unlock --for 1h",
	.groups = {{own_options}},
	.options_size = sizeof(struct amount),
	.run = run,
};
