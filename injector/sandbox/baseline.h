/* How the files that the host runs stood before a task, and undoing what the task did to them. */
#pragma once

#include "base/wire.h"

struct known_file {
	const char *path;
	const char *bytes;
	size_t len;
};

struct baseline {
	struct arena *arena;
	struct strings trees;        /* writable directories, whose settings are guarded */
	struct strings repositories; /* git directories, present or not */
	struct known_file *files;    /* what was there, with the contents of git's own */
	size_t file_count;
	struct strings undone; /* lines for the user */
};

/* Notes what is in the trees and repositories now. */
void baseline_record(struct baseline *baseline);

/* Removes hooks, redirections and harmful configuration that were not there before. */
void baseline_restore_git(struct baseline *baseline);
/* That, and moves new settings aside. */
void baseline_restore(struct baseline *baseline);

void baseline_put(struct buffer *out, const struct baseline *baseline);
/* The result points into the input. */
bool baseline_take(struct wire *in, struct baseline *baseline);
