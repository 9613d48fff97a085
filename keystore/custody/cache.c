#include "keystore/custody/cache.h"

#include <linux/keyctl.h>
#include <sys/syscall.h>

#include "base/units.h"

/* Everything for its possessor; view, read and search for the same user's other sessions. */
#define PERMISSIONS 0x3f0b0000L

static char *describe(const struct store *store)
{
	return xasprintf("vault:%s", store_id(store));
}

static long find(const struct store *store)
{
	AUTO_FREE char *description = describe(store);
	return syscall(SYS_keyctl, KEYCTL_SEARCH, KEY_SPEC_USER_KEYRING, "user", description, 0L);
}

int cache_put(const struct store *store, int64_t duration, struct error *err)
{
	const struct secret *master = store_master_key(store);
	AUTO_FREE char *description = describe(store);
	/* It outlives this process only once it has its time limit. */
	long key = syscall(SYS_add_key, "user", description, master->bytes, master->len,
			   KEY_SPEC_PROCESS_KEYRING);

	if (key < 0 ||
	    syscall(SYS_keyctl, KEYCTL_SET_TIMEOUT, key, (long)(duration / SECOND)) < 0 ||
	    syscall(SYS_keyctl, KEYCTL_SETPERM, key, PERMISSIONS) < 0 ||
	    syscall(SYS_keyctl, KEYCTL_LINK, key, KEY_SPEC_USER_KEYRING) < 0)
		return fail(err, errno,
			    "cannot use the kernel keyring: %m; `vault slot add --key-file PATH` "
			    "also saves typing");
	return 0;
}

struct secret *cache_get(const struct store *store)
{
	long key = find(store);

	if (key < 0)
		return NULL;
	AUTO(secret) *master = secret_new(MASTER_KEY_SIZE);
	long len = syscall(SYS_keyctl, KEYCTL_READ, key, master->bytes, master->len);
	return len == MASTER_KEY_SIZE ? TAKE(master) : NULL;
}

bool cache_drop(const struct store *store)
{
	long key = find(store);
	return key >= 0 && syscall(SYS_keyctl, KEYCTL_INVALIDATE, key) == 0;
}
