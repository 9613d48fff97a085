/*
 * Picks a few values out of a reply as it passes: one JSON document, an array of them, or
 * server-sent events. Only those values are kept and parsed, so memory is bounded. They are known
 * by their whole path, so nothing that a model writes can pass for usage.
 */
#pragma once

#include "base/json.h"

enum { REPLY_WATCHES_MAX = 10, REPLY_DEPTH_MAX = 6, REPLY_PATH_MAX = 64 };

/* A list of watches ends with a NULL path, which counts towards the most there can be. */
struct watch {
	const char *path;    /* keys joined by dots; arrays on the way are passed through */
	const char *counted; /* optional: a value, as JSON, whose occurrences are counted */
};

enum reply_form { REPLY_UNSEEN, REPLY_OBJECT, REPLY_ARRAY, REPLY_EVENTS };

/* Starts as {.watches = ...}. */
struct reply {
	const struct watch *watches;
	enum reply_form form;
	struct buffer latest[REPLY_WATCHES_MAX];
	int64_t counts[REPLY_WATCHES_MAX];

	bool within_line, ignoring_line; /* of an event stream */
	bool in_string, escaped;
	size_t depth;
	char text[REPLY_PATH_MAX]; /* the start of the last string */
	size_t text_len;
	char path[REPLY_PATH_MAX];
	size_t path_len;
	size_t path_len_at[REPLY_DEPTH_MAX + 1]; /* where each open container's own path ends */

	const struct watch *capturing;
	size_t capture_depth;
	struct buffer capture;
};

void reply_cleanup(struct reply *reply);
void reply_read(struct reply *reply, const char *bytes, size_t len);

/* The last whole value at a watched path that was not null, or NULL. The caller releases it. */
json_t *reply_value(const struct reply *reply, const char *path);
/* How many there were; for a watch that counts one value, how many of those. */
int64_t reply_count(const struct reply *reply, const char *path);
