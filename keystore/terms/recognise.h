/* Working out a binding from a key's name and value. Pure. */
#pragma once

#include "keystore/terms/providers.h"

/* The provider whose key this is, or NULL. A prefix counts for more than a name. */
const struct provider *recognise_provider(const char *name, const char *value);

/* The provider of the first host that has one, or NULL. */
const struct provider *recognise_hosts(const struct strings *hosts);

/*
 * Fills in what the binding leaves unsaid: a well-known key's hosts and scheme, and a known
 * host's meter. An administrative key gets no hosts, and is kept from tasks.
 */
void recognise_binding(const char *name, const char *value, struct arena *arena,
		       struct binding *binding);

/* Whether this is plainly a setting, such as PORT=3000. When in doubt it is not. */
bool recognise_setting(const char *name, const char *value);
