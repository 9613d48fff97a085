#include "keystore/notes.h"

#include "keystore/sealed/owners.h"

int note_get(struct store *store, const char *agent, const char *label, struct secret **out,
	     struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_READ, value_get(store, agent, label, out, err));
}

int note_put(struct store *store, const char *agent, const char *label, const void *value,
	     size_t len, struct error *err)
{
	const struct span bytes = {value, len};
	RETURN_IN_TRANSACTION(SQL_WRITE_SYNCED,
			      value_put(store, agent, label, value ? &bytes : NULL, err));
}

int note_list(struct store *store, const char *agent, const char *prefix, struct arena *arena,
	      struct strings *out, struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_READ, value_labels(store, agent, prefix, arena, out, err));
}
