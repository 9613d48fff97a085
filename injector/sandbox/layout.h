/* The sandbox's file system as a list of mounts. Pure: view.c plans one and the helper builds it.
 */
#pragma once

#include "base/wire.h"

/* Of two at one path, the later kind lies on top. */
enum mount_kind {
	MOUNT_LINK,      /* a symbolic link to source */
	MOUNT_FRESH,     /* an empty, writable directory */
	MOUNT_KEPT,      /* the host directory source, as the task's own */
	MOUNT_PROC,      /* the task's processes */
	MOUNT_TERMINALS, /* the task's pseudo-terminals */
	MOUNT_DEVICE,    /* the host's device source */
	MOUNT_PROGRAM,   /* the host's file source, read-only */
	MOUNT_READ,      /* the host's own path, read-only */
	MOUNT_WRITE,     /* the host's own path */
	MOUNT_SEED,      /* a writable file with these bytes, unless one is there */
	/* These cover what another mount shows. */
	MOUNT_PIN,     /* as it is, but it cannot be renamed or removed */
	MOUNT_PROTECT, /* read-only */
	MOUNT_FILE,    /* a read-only file with these bytes */
	MOUNT_MASK,    /* empty and read-only */
};

struct mount {
	enum mount_kind kind;
	const char *path; /* absolute, and through no link */
	const char *source;
	const void *bytes;
	size_t len;
	bool as_owner;          /* a root caller's task acts there as the owner of source, */
	const char *owned_like; /* or as the owner of this path, unless it is NULL */
};

struct layout {
	struct arena *arena;
	struct mount *mounts;
	size_t count;
};

#define FOR_EACH_MOUNT(entry, layout)                \
	for (struct mount *entry = (layout)->mounts; \
	     entry && entry < (layout)->mounts + (layout)->count; entry++)

enum access { ACCESS_NONE, ACCESS_READ, ACCESS_WRITE };

/* Returns the mount of that kind and path, which it adds if need be. Valid until the next call. */
struct mount *layout_add(struct layout *layout, enum mount_kind kind, const char *path);
bool layout_has(const struct layout *layout, enum mount_kind kind, const char *path);

/* What the task may do with the host's file of that path. */
enum access layout_access(const struct layout *layout, const char *path);
/* The same for the directory that holds it. */
enum access layout_access_above(const struct layout *layout, const char *path);

/* The MOUNT_READ or MOUNT_WRITE by which the host's file of that path comes in, or NULL. */
const struct mount *layout_origin(const struct layout *layout, const char *path);

/* Pins the directories that a task could rename to get around a mount, and sorts parents first. */
void layout_finish(struct layout *layout);

void layout_put(struct buffer *out, const struct layout *layout);
void layout_take(struct wire *in, struct layout *layout);

/* Only kinds, paths and owners, as text. */
struct strings layout_describe(const struct layout *layout, struct arena *arena);
struct layout layout_from_description(const struct strings *description, struct arena *arena);
