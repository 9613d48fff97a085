/*
 * Signed exports: JSON Lines whose last line has an Ed25519 signature over the BLAKE2b-512 digest
 * of all the bytes before it.
 */
#pragma once

#include <stdio.h>

#include "audit/reader.h"

/* In base64, by value. */
struct audit_public_key {
	char text[45];
};

struct audit_public_key audit_public_key(const struct audit_chain *chain);

/*
 * Writes the matching events up to the chain's head, a summary that holds `about`, and the
 * signature. Check the chain first, in the same transaction.
 */
int audit_export(const struct audit_chain *chain, const struct audit_filter *filter, json_t *about,
		 FILE *out, struct error *err);

/* Needs no store. Gives the summary's detail, or fails with EBADMSG. */
int audit_export_verify(FILE *in, const char *public_key, json_t **summary, struct error *err);
