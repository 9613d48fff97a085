/* Walks a tree for .env files. A directory that has not changed is not read again. */
#pragma once

#include "injector/sandbox/view.h"

struct env_findings {
	struct strings files;
	struct strings closed; /* directories that could not be looked into */
};

/*
 * Adds to *found, in the view's arena. The workspace is searched whole, or refused if it is too
 * large for that. Of a tree that the user had to name, the upper directories are searched.
 */
int env_search(struct view *view, const char *tree, struct env_findings *found, struct error *err);
