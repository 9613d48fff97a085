/* What a sandbox's processes use, read from its own /proc. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct usage {
	int64_t cpu;     /* milliseconds, with those of processes that have been waited for */
	int64_t memory;  /* bytes, with the files in the fresh directories */
	int64_t threads; /* not counting pid 1 */
};

/* Memory that processes share counts once if exact is set, which is slow, and else once each. */
struct usage usage_measure(int root, bool exact);

/* Whether pid 1 is the only process left. */
bool usage_is_none(int root);
