/* How the files that the host runs stood before a task, and undoing what the task did to them. */
#pragma once

#include "base/wire.h"

/* In one repository: those of submodules and worktrees, and the ones that lead to them. */
enum { GIT_DIRECTORIES_MAX = 1000 };

struct known_file {
	const char *path;
	const char *bytes;
	size_t len;
};

struct baseline {
	struct arena *arena;
	struct strings trees;           /* writable directories, whose settings are guarded */
	struct strings repositories;    /* git directories, present or not */
	struct strings git_directories; /* with submodules' and worktrees'; sorted */
	struct known_file *files;       /* what was there, with git's contents; sorted */
	size_t file_count;
	struct strings undone; /* lines for the user */
	const char *crowded;   /* a repository past GIT_DIRECTORIES_MAX, at the last look */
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
