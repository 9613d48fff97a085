/* Takes the engine's place in a build without libpq. */
#include "base/sql/sql.h"

int sql_connect(const char *url UNUSED, struct sql **out UNUSED, struct error *err)
{
	return fail(
		err, ENOTSUP,
		"this vault was built without PostgreSQL; unset $VAULT_URL, or install libpq-dev "
		"and build it again");
}
