#include "base/sql/postgres/libpq.h"

#include <dlfcn.h>
#include <stdbool.h>

struct libpq pq;

int libpq_load(struct error *err)
{
	void *library = dlopen("libpq.so.5", RTLD_NOW);
	bool whole = library != NULL;

#define LOOK_UP(name) whole = whole && (pq.name = dlsym(library, "PQ" #name));
	LIBPQ_FUNCTIONS(LOOK_UP)
	if (!whole)
		return fail(err, ELIBACC,
			    "$VAULT_URL needs libpq 14 or later; install it (Debian: libpq5)");
	return 0;
}
