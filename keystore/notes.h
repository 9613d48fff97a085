/*
 * Sealed records that other parts keep under a label: an agent's certificate authority, the
 * owner's prices. With agent NULL a note belongs to the whole store.
 */
#pragma once

#include "keystore/store.h"

/* The store's notes under this prefix, followed by an entry's id, are destroyed with that entry. */
#define ENTRY_NOTES "entry/"

/* *out is NULL if there is no such note. */
int note_get(struct store *store, const char *agent, const char *label, struct secret **out,
	     struct error *err);
/* A NULL value removes the note. */
int note_put(struct store *store, const char *agent, const char *label, const void *value,
	     size_t len, struct error *err);
/* Adds, in order, the labels that start with prefix. */
int note_list(struct store *store, const char *agent, const char *prefix, struct arena *arena,
	      struct strings *out, struct error *err);
