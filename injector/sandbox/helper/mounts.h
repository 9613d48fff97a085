/* Single mounts, made through descriptors so that no link can redirect one. */
#pragma once

#include "injector/sandbox/layout.h"
#include "injector/sandbox/listener.h"

/* Covers are bound from here, so that they can be put back while the task runs. */
#define COVERS SANDBOX_RUN "/covers"
#define EMPTY_DIRECTORY COVERS "/directory"
#define EMPTY_FILE COVERS "/file"

/* These return -1 with errno set on failure. */

/* A detached copy of what is at path and below, with these MOUNT_ATTR_ flags added. */
int tree_copy(int directory, const char *path, unsigned attributes);
int tree_attach(int tree, int target);

/* Where the bytes of a MOUNT_FILE that covers another file are kept. */
char *stand_in_path(const struct mount *mount);

/* Makes a MOUNT_PIN, _PROTECT, _FILE or _MASK. With nothing at its path there is nothing to do. */
int cover(int root, const struct mount *mount);
