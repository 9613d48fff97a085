/* Shows, read-only, what the programs on the caller's PATH need in order to run. */
#include <elf.h>
#include <limits.h>

#include "injector/sandbox/paths.h"
#include "injector/sandbox/view.h"

enum { LINKS_MAX = 40 };

/* Where a directory on PATH keeps the rest of its toolchain. Both are relative to the home. */
static const char *const companions[][2] = {
	{".cargo/bin", ".rustup"},
	{".local/bin", ".local/lib"},
	{".local/bin", ".local/share/uv/python"},
	{".local/share/mise/shims", ".local/share/mise/installs"},
	{".asdf/shims", ".asdf"},
	{".volta/bin", ".volta/tools"},
};

static const char *const credential_files[] = {
	".condarc",         ".env",      ".netrc",      ".npmrc",
	".pypirc",          "auth.json", "credentials", "credentials.json",
	"credentials.toml", "etc/npmrc", "pip.conf",
};

/* A link's target, or a path, with the links on the way to it. */
struct trail {
	const char *real;
	struct layout links;
};

/* Like realpath(), but gives up at anything that a task could have put there. */
static bool follow(struct view *view, const char *path, struct trail *trail)
{
	struct arena *arena = view->arena;
	const struct strings names = strings_split(arena, path, "/");
	char target[PATH_MAX];

	if (path[0] == '/')
		trail->real = "/";
	FOR_EACH_STRING (name, &names) {
		if (equal(name, ".") || equal(name, "..")) {
			trail->real = name[1] ? path_parent(arena, trail->real) : trail->real;
			continue;
		}
		const char *next = path_join(arena, trail->real, name);
		const ssize_t len = readlink(next, target, sizeof target);
		if ((len < 0 && errno != EINVAL) || path_is_within(next, "/proc") ||
		    layout_access(&view->layout, next) == ACCESS_WRITE ||
		    layout_access(&view->parent, next) == ACCESS_WRITE)
			return false;
		if (len < 0) {
			trail->real = next;
			continue;
		}
		struct mount *link = ARENA_PUSH(arena, trail->links.mounts, trail->links.count);
		*link = (struct mount){.path = next,
				       .source = arena_copy(arena, target, (size_t)len)};
		if (trail->links.count > LINKS_MAX || !follow(view, link->source, trail))
			return false;
	}
	return true;
}

static void keep_links(struct view *view, const struct trail *trail)
{
	FOR_EACH_MOUNT (link, &trail->links)
		if (layout_access(&view->layout, link->path) == ACCESS_NONE &&
		    !view_reserves(link->path))
			layout_add(&view->layout, MOUNT_LINK, link->path)->source = link->source;
}

static bool holds(struct view *view, const char *directory, const char *name)
{
	return faccessat(AT_FDCWD, path_join(view->arena, directory, name), F_OK,
			 AT_SYMLINK_NOFOLLOW) == 0;
}

/* Places that hold all sorts of things, and so are never a toolchain. */
static bool is_common_ground(struct view *view, const char *path)
{
	static const char *const in_home[] = {".local/share", ".config", ".cache"};

	for (size_t i = 0; view->host_home && i < COUNT_OF(in_home); i++)
		if (path_is_within(path_join(view->arena, view->host_home, in_home[i]), path))
			return true;
	return path_is_within(view->plan->workspace, path) || path_is_within("/var/tmp", path) ||
	       equal(path, "/tmp") || path_is_within(path, "/run") || view_reserves(path);
}

static void show(struct view *view, const char *path)
{
	if (layout_access(&view->layout, path) != ACCESS_NONE || is_common_ground(view, path) ||
	    view_limit(view, path) == ACCESS_NONE)
		return;
	if (view->host_home && path_is_within(path, view->host_home))
		view_show(view, ACCESS_READ, path);
	else
		layout_add(&view->layout, MOUNT_READ, path);
	for (size_t i = 0; i < COUNT_OF(credential_files); i++) {
		const char *file = path_join(view->arena, path, credential_files[i]);
		if (status_without_links(file, &(struct stat){0}))
			layout_add(&view->layout, MOUNT_MASK, file);
	}
}

static bool is_program_directory(const char *path)
{
	const char *name = path_name(path);

	return equal(name, "bin") || equal(name, "sbin") || equal(name, "shims");
}

/* A Nix-style store, or a tree of npm packages, whose members need one another. */
static const char *package_store(struct view *view, const char *path)
{
	for (; !equal(path, "/"); path = path_parent(view->arena, path)) {
		const char *parent = path_parent(view->arena, path);
		if (equal(path_name(parent), "node_modules") ||
		    (equal(path_name(parent), "store") && strchr(path_name(path), '-')))
			return parent;
	}
	return NULL;
}

/* The directory above bin is an installation if it has libraries and is not somebody's project. */
static bool is_installation(struct view *view, const char *prefix)
{
	return !is_common_ground(view, prefix) &&
	       (holds(view, prefix, "lib") || holds(view, prefix, "libexec")) &&
	       (path_name(prefix)[0] == '.' || !holds(view, prefix, ".git"));
}

/* Shows the whole installation that directory belongs to, or else only the fallback. */
static void show_installation(struct view *view, const char *directory, const char *fallback)
{
	const char *store = package_store(view, directory);
	const char *prefix = path_parent(view->arena, directory);

	if (store)
		show(view, store);
	else if (is_program_directory(directory) && is_installation(view, prefix))
		show(view, prefix);
	show(view, fallback);
}

/* On some file systems every file is executable, keys included. */
static bool begins_as_program(const char *path)
{
	AUTO_FD fd = open_without_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK);
	char start[SELFMAG + 1] = "";

	return read(fd, start, SELFMAG) == SELFMAG &&
	       (equal(start, ELFMAG) || starts_with(start, "#!"));
}

/* Returns whether there is an executable file at the path. */
static bool add_program(struct view *view, const char *path)
{
	struct trail trail = {.real = "/"};
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || !(status.st_mode & S_IXUSR))
		return false;
	if (!follow(view, path, &trail))
		return true;
	if (layout_access(&view->layout, trail.real) == ACCESS_NONE &&
	    begins_as_program(trail.real))
		show_installation(view, path_parent(view->arena, trail.real), trail.real);
	keep_links(view, &trail);
	return true;
}

static void add_companions(struct view *view, const char *directory)
{
	for (size_t i = 0; view->host_home && i < COUNT_OF(companions); i++) {
		struct trail trail = {.real = "/"};
		if (ends_with(directory, companions[i][0]) &&
		    follow(view, path_join(view->arena, view->host_home, companions[i][1]),
			   &trail)) {
			show(view, trail.real);
			keep_links(view, &trail);
		}
	}
}

static void add_directory(struct view *view, const char *path)
{
	struct trail trail = {.real = "/"};

	if (path[0] != '/' || !follow(view, path, &trail))
		return;
	const char *real = trail.real;
	/* An earlier task may have been able to turn the entry into a link to anywhere. */
	const bool credible = equal(path_name(real), path_name(path)) || is_program_directory(real);
	if (credible && layout_access(&view->layout, real) == ACCESS_NONE) {
		show_installation(view, real, real);
		add_companions(view, path);
		const struct listing programs = layout_has(&view->layout, MOUNT_READ, real)
							? list_directory(view->arena, real)
							: (struct listing){0};
		for (size_t i = 0; i < programs.count; i++)
			if (programs.entries[i].type == DT_LNK)
				add_program(view, programs.entries[i].path);
	}
	keep_links(view, &trail);
}

void view_add_toolchains(struct view *view)
{
	const char *search = getenv("PATH"), *home = getenv("HOME"), *program = view->plan->program;
	const struct strings directories = strings_split(view->arena, search ? search : "", ":");
	struct trail to_home = {.real = "/"};

	if (home && view->host_home && !equal(home, view->host_home) &&
	    follow(view, home, &to_home))
		keep_links(view, &to_home);
	FOR_EACH_STRING (directory, &directories)
		add_directory(view, directory);
	if (strchr(program, '/')) {
		add_program(view, path_join(view->arena, view->plan->workspace, program));
		return;
	}
	FOR_EACH_STRING (directory, &directories)
		if (directory[0] == '/' &&
		    add_program(view, path_join(view->arena, directory, program)))
			return;
}
