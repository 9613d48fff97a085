/* A head kept in a file, away from the database, so that rolling the database back shows. */
#pragma once

#include "audit/chain.h"

/* Zero if there is none. Read it before the snapshot that it will be checked against. */
struct audit_head audit_witness_read(const char *path);

/* Within a transaction. Fails with EBADMSG, naming path, unless the chain goes through kept. */
int audit_witness_check(const struct audit_chain *chain, const struct audit_head *kept,
			const char *path, struct error *err);

/* Keeps a committed head, unless the file has a later one. Without a writable file it does not. */
void audit_witness_keep(const struct audit_head *head, const char *path);
