/* Counts a task's refusals, so that a flood of them costs a few audit events. Pure. */
#pragma once

#include "base/json.h"

/* Different refusals that are kept apart, in a report and between two flushes. */
enum { REFUSALS_KEPT = 64 };

/* Starts as {0}. A refusal is an object with a reason; a tally is a refusal with a count. */
struct refusals {
	json_t *all;
	json_t *recent; /* their counts are the repeats that no event has recorded yet */
};

void refusals_cleanup(struct refusals *refusals);

/* Returns the tally to record now, which the caller owns, or NULL for a repeat. */
json_t *refusals_count(struct refusals *refusals, json_t *refusal);

/* Returns an array of the tallies of repeats since the last flush. */
json_t *refusals_flush(struct refusals *refusals);

/* Returns an array of the tallies of the whole task. */
json_t *refusals_list(const struct refusals *refusals);
