/* Checking the whole chain, and shortening it so that it still passes. */
#pragma once

#include "audit/chain.h"

struct audit_check {
	struct audit_head witness; /* a head kept elsewhere, which must be in the chain; or zero */
	void (*progress)(int64_t done, int64_t total); /* optional */

	int64_t checked; /* filled in: how many events there are */
	int64_t pruned;  /* and how many went before them */
};

/* Within a transaction. Fails with EBADMSG, naming the first bad event. */
int audit_verify(const struct audit_chain *chain, struct audit_check *check, struct error *err);

/*
 * Within a transaction: the last of the oldest events that all come before that time. Check the
 * chain first, or pruning could destroy the proof of an edit. The sequence is 0 if there is none.
 */
int audit_find_cut(const struct audit_chain *chain, int64_t before, struct audit_head *out,
		   struct error *err);

/* Within a write transaction: drops the events up to the cut, and records that it did. */
int audit_prune(struct audit_chain *chain, const struct audit_head *cut, struct error *err);

/* "SEQUENCE:HASH", by value. */
struct audit_head_text {
	char text[24 + 2 * AUDIT_HASH_SIZE];
};

struct audit_head_text audit_head_format(const struct audit_head *head);
int audit_head_parse(const char *text, struct audit_head *out, struct error *err);
