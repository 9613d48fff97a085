#include "injector/sandbox/layout.h"

#include "injector/sandbox/paths.h"

static struct mount *find(const struct layout *layout, enum mount_kind kind, const char *path)
{
	FOR_EACH_MOUNT (mount, layout)
		if (mount->kind == kind && equal(mount->path, path))
			return mount;
	return NULL;
}

struct mount *layout_add(struct layout *layout, enum mount_kind kind, const char *path)
{
	struct mount *mount = find(layout, kind, path);

	if (mount)
		return mount;
	mount = ARENA_PUSH(layout->arena, layout->mounts, layout->count);
	mount->kind = kind;
	mount->path = arena_strdup(layout->arena, path);
	if (kind == MOUNT_READ || kind == MOUNT_WRITE)
		mount->source = mount->path;
	return mount;
}

bool layout_has(const struct layout *layout, enum mount_kind kind, const char *path)
{
	return find(layout, kind, path) != NULL;
}

static int compare_mounts(const void *first, const void *second)
{
	const struct mount *a = first, *b = second;
	int order = strcmp(a->path, b->path);

	return order ? order : (int)a->kind - (int)b->kind;
}

static const struct mount *topmost(const struct layout *layout, const char *path)
{
	const struct mount *top = NULL;

	FOR_EACH_MOUNT (mount, layout) {
		bool decides = mount->kind != MOUNT_PIN && mount->kind != MOUNT_LINK &&
			       mount->kind != MOUNT_SEED;
		if (!decides || !path_is_within(path, mount->path))
			continue;
		/* Nothing shows below a mask, whatever else was planned there. */
		if (mount->kind == MOUNT_MASK)
			return mount;
		if (!top || compare_mounts(mount, top) > 0)
			top = mount;
	}
	return top;
}

enum access layout_access(const struct layout *layout, const char *path)
{
	const struct mount *top = topmost(layout, path);

	if (top && top->kind == MOUNT_WRITE)
		return ACCESS_WRITE;
	if (top && (top->kind == MOUNT_READ || top->kind == MOUNT_PROTECT))
		return ACCESS_READ;
	return ACCESS_NONE;
}

enum access layout_access_above(const struct layout *layout, const char *path)
{
	AUTO(arena) arena = {0};

	return layout_access(layout, path_parent(&arena, path));
}

const struct mount *layout_origin(const struct layout *layout, const char *path)
{
	const struct mount *origin = NULL;

	FOR_EACH_MOUNT (mount, layout)
		if ((mount->kind == MOUNT_READ || mount->kind == MOUNT_WRITE) &&
		    path_is_within(path, mount->path) &&
		    (!origin || compare_mounts(mount, origin) > 0))
			origin = mount;
	return origin;
}

void layout_finish(struct layout *layout)
{
	/* Each pin that is added is visited in turn, and so pins its own parent. */
	for (size_t i = 0; i < layout->count; i++) {
		const char *parent = path_parent(layout->arena, layout->mounts[i].path);
		const struct mount *top = topmost(layout, parent);
		if (top && top->kind == MOUNT_WRITE && !equal(top->path, parent))
			layout_add(layout, MOUNT_PIN, parent);
	}
	qsort(layout->mounts, layout->count, sizeof *layout->mounts, compare_mounts);
}

void layout_put(struct buffer *out, const struct layout *layout)
{
	wire_put_number(out, (int64_t)layout->count);
	FOR_EACH_MOUNT (mount, layout) {
		wire_put_number(out, mount->kind);
		wire_put_text(out, mount->path);
		wire_put_text(out, mount->source);
		wire_put_bytes(out, mount->bytes, mount->len);
		wire_put_number(out, mount->as_owner);
	}
}

void layout_take(struct wire *in, struct layout *layout)
{
	for (int64_t left = wire_number(in); left > 0 && !in->malformed; left--) {
		struct mount *mount = ARENA_PUSH(layout->arena, layout->mounts, layout->count);
		mount->kind = (enum mount_kind)wire_number(in);
		mount->path = wire_text(in);
		mount->source = wire_optional_text(in);
		mount->bytes = wire_bytes(in, &mount->len);
		mount->as_owner = wire_number(in);
	}
}

struct strings layout_describe(const struct layout *layout, struct arena *arena)
{
	struct strings description = {0};

	FOR_EACH_MOUNT (mount, layout) {
		const char *owner = mount->owned_like ? mount->owned_like : mount->path;
		strings_add(arena, &description,
			    arena_printf(arena, "%c%s", 'a' + mount->kind, mount->path));
		strings_add(arena, &description, mount->as_owner ? owner : "");
	}
	return description;
}

struct layout layout_from_description(const struct strings *description, struct arena *arena)
{
	struct layout layout = {.arena = arena};

	for (size_t i = 0; i + 1 < description->count && description->items[i][0]; i += 2) {
		const char *line = description->items[i], *owner = description->items[i + 1];
		struct mount *mount =
			layout_add(&layout, (enum mount_kind)(line[0] - 'a'), line + 1);
		mount->as_owner = owner[0] != '\0';
		mount->owned_like = mount->as_owner ? owner : NULL;
	}
	return layout;
}
