/* Covers what must not show: the store by any of its names, and all that a parent task lacks. */
#include "base/io.h"
#include "injector/sandbox/paths.h"
#include "injector/sandbox/view.h"

enum { MOUNT_TABLE_MAX = 16 * 1024 * 1024 };

/* The host shows the directory root of a file system at point. */
struct host_mount {
	const char *device;
	const char *root;
	const char *point;
};

struct host_mounts {
	struct host_mount *mounts;
	size_t count;
};

/* The kernel writes a space as \040. */
static const char *unescape(char *text)
{
	char *out = text;

	for (const char *in = text; *in; out++) {
		const bool escaped = in[0] == '\\' && strnlen(in, 4) == 4;
		*out = (char)(escaped ? (in[1] - '0') * 64 + (in[2] - '0') * 8 + (in[3] - '0')
				      : in[0]);
		in += escaped ? 4 : 1;
	}
	*out = '\0';
	return text;
}

static struct host_mounts parse_mount_table(struct arena *arena, char *text)
{
	enum { DEVICE = 2, ROOT, POINT, FIELDS };
	struct host_mounts table = {0};

	for (char *line; (line = strsep(&text, "\n"));) {
		char *fields[FIELDS];
		for (size_t i = 0; i < FIELDS; i++)
			fields[i] = strsep(&line, " ");
		if (fields[POINT])
			*ARENA_PUSH(arena, table.mounts, table.count) = (struct host_mount){
				fields[DEVICE], unescape(fields[ROOT]), unescape(fields[POINT])};
	}
	return table;
}

/* The path, which is within from, as it would be within to. */
static const char *move_path(struct arena *arena, const char *path, const char *from,
			     const char *to)
{
	const char *rest = path + strlen(from);

	rest += rest[0] == '/';
	return rest[0] ? path_join(arena, to, rest) : to;
}

static int hide_name(struct view *view, const char *path, struct error *err)
{
	FOR_EACH_MOUNT (mount, &view->layout)
		if ((mount->kind == MOUNT_READ || mount->kind == MOUNT_WRITE) &&
		    path_is_within(mount->path, path))
			return fail(err, EPERM,
				    "%s holds vault's own keys and is never shown to a task; use "
				    "another path",
				    mount->path);
	if (layout_access(&view->layout, path) != ACCESS_NONE)
		layout_add(&view->layout, MOUNT_MASK, path);
	return 0;
}

static bool same_file(const char *a, const char *b)
{
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

/* Other mounts of the same file system may show the path, or a part of it, somewhere else. */
static int hide(struct view *view, const struct host_mounts *table, const char *path,
		struct error *err)
{
	const struct host_mount *holder = NULL;

	TRY(hide_name(view, path, err));
	for (size_t i = 0; i < table->count; i++)
		if (path_is_within(path, table->mounts[i].point) &&
		    (!holder || strlen(table->mounts[i].point) >= strlen(holder->point)))
			holder = &table->mounts[i];
	if (!holder)
		return 0;
	const char *inner = move_path(view->arena, path, holder->point, holder->root);
	for (size_t i = 0; i < table->count; i++) {
		const struct host_mount *other = &table->mounts[i];
		if (other == holder || !equal(other->device, holder->device))
			continue;
		if (path_is_within(inner, other->root)) {
			const char *alias =
				move_path(view->arena, inner, other->root, other->point);
			if (same_file(alias, path))
				TRY(hide_name(view, alias, err));
		} else if (path_is_within(other->root, inner)) {
			TRY(hide_name(view, other->point, err));
		}
	}
	return 0;
}

int view_hide_private(struct view *view, struct error *err)
{
	AUTO(buffer) text = {0};

	TRY(read_file("/proc/self/mountinfo", MOUNT_TABLE_MAX, &text, err));
	const struct host_mounts table = parse_mount_table(view->arena, text.bytes);
	FOR_EACH_STRING (hidden, &view->plan->hidden) {
		const char *path = path_real(view->arena, hidden);
		if (path)
			TRY(hide(view, &table, path, err));
	}
	return 0;
}

/* These are paths that the parent cannot rename, so it cannot move anything out from under them. */
void view_inherit_covers(struct view *view)
{
	FOR_EACH_MOUNT (theirs, &view->parent) {
		const enum access ours = layout_access(&view->layout, theirs->path);
		const enum access limit = layout_access(&view->parent, theirs->path);
		if (ours > limit)
			layout_add(&view->layout, limit == ACCESS_READ ? MOUNT_PROTECT : MOUNT_MASK,
				   theirs->path);
		else if (ours == ACCESS_WRITE &&
			 !layout_has(&view->layout, MOUNT_WRITE, theirs->path))
			layout_add(&view->layout, MOUNT_PIN, theirs->path);
	}
}
