/* Decides what a task sees of the host's files, and who it is there. */
#pragma once

#include "injector/sandbox/layout.h"
#include "injector/sandbox/sandbox.h"

struct view {
	const struct sandbox_plan *plan;
	struct arena *arena;
	struct layout layout;
	struct layout parent;  /* empty unless this is a sub-task */
	const char *host_home; /* the caller's real home, or NULL */
	const char *home;      /* the task's */
	struct strings environment;
};

/* Everything that is shown. Covers may be added until view_finish(). */
int view_plan(struct view *view, const struct sandbox_plan *plan, struct arena *arena,
	      struct error *err);
int view_finish(struct view *view, struct error *err);

/* The most that the task may be given at a path: for a sub-task, what its parent has. */
enum access view_limit(const struct view *view, const char *path);

/* Adds a MOUNT_READ or MOUNT_WRITE for one of the caller's own paths. */
void view_show(struct view *view, enum access access, const char *path);

/* Adds a read-only file under SANDBOX_RUN, or over one of the system's. */
void view_add_file(struct view *view, const char *path, const void *bytes, size_t len);

/* The top of a repository that the workspace lies in and that the task is not shown, or NULL. */
const char *view_unseen_repository(const struct view *view);

/* Whether --read or --write gives this very path. */
bool view_names(const struct view *view, const char *path);

/* Whether path is the root, or is or holds home, which may be NULL. */
bool holds_home(const char *path, const char *home);

/* Whether the sandbox has its own at that path, so that the host's cannot be shown. */
bool view_reserves(const char *path);

/* The steps of view_plan() and view_finish() that have files of their own. */
void view_add_toolchains(struct view *view);
int view_mask_env_files(struct view *view, struct error *err);
void view_inherit_covers(struct view *view);
int view_hide_private(struct view *view, struct error *err);
/* Gives the task an account and the caller's git identity. */
void view_add_account(struct view *view);
