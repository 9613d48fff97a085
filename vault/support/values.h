/* Taking a secret's value from its owner, and saying what became of it. */
#pragma once

#include "keystore/terms/binding.h"

/* From a hidden prompt or standard input. */
int value_read(const char *name, struct secret **out, struct error *err);

/* Puts *value in the form that the binding needs, or refuses it. */
int value_prepare(const struct binding *binding, struct secret **value, struct error *err);

bool value_is_too_short(const struct binding *binding, size_t len);
void value_warn_if_short(const char *name, const struct binding *binding, size_t len);

/* One line on who gets it and how: "bound to api.example.com". */
const char *binding_describe(const char *name, const struct binding *binding, struct arena *arena);
