#include "injector/sandbox/view.h"

#include <limits.h>

#include "base/text.h"
#include "injector/sandbox/launch.h"
#include "injector/sandbox/paths.h"
#include "injector/sandbox/protocol.h"

static const char *const system_paths[] = {"/usr", "/etc",       "/bin",      "/sbin",
					   "/lib", "/lib32",     "/lib64",    "/libx32",
					   "/opt", "/nix/store", "/gnu/store"};

static const char *const devices[] = {"/dev/null",   "/dev/zero",    "/dev/full",
				      "/dev/random", "/dev/urandom", "/dev/tty"};

static const char *const device_links[][2] = {
	{"/dev/fd", "/proc/self/fd"},       {"/dev/stdin", "/proc/self/fd/0"},
	{"/dev/stdout", "/proc/self/fd/1"}, {"/dev/stderr", "/proc/self/fd/2"},
	{"/dev/ptmx", "pts/ptmx"},
};

static const char *real_home(struct arena *arena)
{
	const char *home = getenv("HOME");

	return home && home[0] == '/' ? path_real(arena, home) : NULL;
}

bool holds_home(const char *path, const char *home)
{
	return equal(path, "/") || (home && path_is_within(home, path));
}

int sandbox_check_workspace(const char *workspace, const struct policy *policy, struct error *err)
{
	AUTO(arena) arena = {0};

	if (!holds_home(workspace, real_home(&arena)))
		return 0;
	FOR_EACH_STRING (path, &policy->write)
		if (path_is_within(workspace, path))
			return 0;
	return fail(err, EPERM,
		    "the task could change all of %s, which holds your home; run it from a project "
		    "directory, or pass --write %s",
		    workspace, workspace);
}

enum access view_limit(const struct view *view, const char *path)
{
	return view->parent.count ? layout_access(&view->parent, path) : ACCESS_WRITE;
}

void view_show(struct view *view, enum access access, const char *path)
{
	const struct mount *parents = layout_origin(&view->parent, path);
	struct mount *mount =
		layout_add(&view->layout, access == ACCESS_WRITE ? MOUNT_WRITE : MOUNT_READ, path);

	/* As the path's own owner, a sub-task would open files that are closed to its parent. */
	mount->as_owner = parents ? parents->as_owner : caller_is_root();
	mount->owned_like = parents ? parents->owned_like : NULL;
}

bool view_names(const struct view *view, const char *path)
{
	const struct policy *policy = view->plan->policy;

	return strings_contain(&policy->read, path) || strings_contain(&policy->write, path);
}

bool view_reserves(const char *path)
{
	return path_is_within(path, "/proc") || path_is_within(path, SANDBOX_RUN) ||
	       equal(path, "/run") ||
	       (path_is_within(path, "/dev") && !starts_with(path, "/dev/shm/"));
}

const char *view_unseen_repository(const struct view *view)
{
	for (const char *top = view->plan->workspace;
	     !equal(top, "/") && !(view->host_home && equal(top, view->host_home));
	     top = path_parent(view->arena, top))
		if (status_without_links(path_join(view->arena, top, ".git"), &(struct stat){0}))
			return layout_access(&view->layout, top) == ACCESS_NONE &&
					       view_limit(view, top) != ACCESS_NONE
				       ? top
				       : NULL;
	return NULL;
}

static void add_link(struct view *view, const char *path)
{
	char target[PATH_MAX];
	const ssize_t len = readlink(path, target, sizeof target);

	if (len > 0)
		layout_add(&view->layout, MOUNT_LINK, path)->source =
			arena_copy(view->arena, target, (size_t)len);
}

/* The root itself is the sandbox's, so "/" stands for what it holds. */
static void grant_everything(struct view *view, enum access access)
{
	const struct listing root = list_directory(view->arena, "/");

	for (size_t i = 0; i < root.count; i++) {
		const char *path = root.entries[i].path;
		if (root.entries[i].type == DT_LNK)
			add_link(view, path);
		else if (!view_reserves(path) && !equal(path, "/sys") &&
			 view_limit(view, path) >= access)
			view_show(view, access, path);
	}
}

static int grant(struct view *view, enum access access, const char *path, struct error *err)
{
	if (view_limit(view, path) < access || access == ACCESS_NONE)
		return fail(err, EPERM, "a sub-task cannot %s %s, because its parent cannot",
			    access == ACCESS_WRITE ? "write" : "read", path);
	if (view_reserves(path))
		return fail(err, EPERM, "%s cannot be shown, because the sandbox has its own",
			    path);
	if (equal(path, "/"))
		grant_everything(view, access);
	/* Git replaces its configuration by renaming, which a mount on the file would prevent. */
	else if (access == ACCESS_READ || !ends_with(path, "/.git/config"))
		view_show(view, access, path);
	return 0;
}

static int add_grants(struct view *view, struct error *err)
{
	const struct sandbox_plan *plan = view->plan;

	if (view->parent.count == 0)
		TRY(sandbox_check_workspace(plan->workspace, plan->policy, err));
	FOR_EACH_STRING (path, &plan->policy->write)
		TRY(grant(view, ACCESS_WRITE, path, err));
	FOR_EACH_STRING (path, &plan->policy->read)
		TRY(grant(view, ACCESS_READ, path, err));
	if (strings_contain(&plan->policy->read, plan->workspace) || equal(plan->workspace, "/"))
		return 0;
	return grant(view, view_limit(view, plan->workspace), plan->workspace, err);
}

/* The task's home takes the place of the caller's, unless the task was given that. */
static void add_home(struct view *view)
{
	const struct sandbox_plan *plan = view->plan;
	const char *home = view->host_home;
	const enum access given = home ? layout_access(&view->layout, home) : ACCESS_NONE;
	bool usable = home && !equal(home, "/") && !view_reserves(home) && given != ACCESS_READ;

	for (size_t i = 0; usable && i < COUNT_OF(system_paths); i++)
		usable = !path_is_within(system_paths[i], home);
	view->home = usable ? home : SANDBOX_RUN "/home";
	if (usable && given == ACCESS_WRITE)
		return;
	struct mount *mount =
		layout_add(&view->layout, plan->kept_home ? MOUNT_KEPT : MOUNT_FRESH, view->home);
	if (plan->kept_home) {
		const char *real = path_real(view->arena, plan->kept_home);
		mount->source = real ? real : plan->kept_home;
		mount->as_owner = caller_is_root();
	}
	for (size_t i = 0; i < plan->home_file_count; i++) {
		const struct sandbox_file *file = &plan->home_files[i];
		const char *path = path_join(view->arena, view->home, file->path);
		if (layout_access(&view->layout, path) != ACCESS_NONE)
			continue;
		mount = layout_add(&view->layout, MOUNT_SEED, path);
		mount->bytes = file->bytes;
		mount->len = file->len;
	}
}

static void add_system(struct view *view)
{
	static const char *const scratch[] = {"/tmp", "/var/tmp", "/dev/shm"};
	struct stat status;

	for (size_t i = 0; i < COUNT_OF(system_paths); i++) {
		const char *path = system_paths[i];
		if (!status_without_links(path, &status) ||
		    layout_access(&view->layout, path) != ACCESS_NONE)
			continue;
		if (S_ISLNK(status.st_mode))
			add_link(view, path);
		else
			layout_add(&view->layout, MOUNT_READ, path);
	}
	for (size_t i = 0; i < COUNT_OF(scratch); i++)
		if (layout_access(&view->layout, scratch[i]) == ACCESS_NONE)
			layout_add(&view->layout, MOUNT_FRESH, scratch[i]);
	layout_add(&view->layout, MOUNT_PROC, "/proc");
	/* The kernel gives a nested sandbox no /proc while a part of this one is covered. */
	if (!amount_or(view->plan->policy->allow_userns, false)) {
		layout_add(&view->layout, MOUNT_PROTECT, "/proc/sys");
		layout_add(&view->layout, MOUNT_MASK, "/proc/keys");
	}
}

static void add_devices(struct view *view)
{
	char terminal[PATH_MAX];

	for (size_t i = 0; i < COUNT_OF(devices); i++)
		layout_add(&view->layout, MOUNT_DEVICE, devices[i])->source = devices[i];
	for (size_t i = 0; i < COUNT_OF(device_links); i++)
		layout_add(&view->layout, MOUNT_LINK, device_links[i][0])->source =
			device_links[i][1];
	layout_add(&view->layout, MOUNT_TERMINALS, "/dev/pts");
	/* So that the task's terminal has a name inside. */
	for (int i = 0; i < 3; i++)
		if (ttyname_r(view->plan->stdio[i], terminal, sizeof terminal) == 0) {
			layout_add(&view->layout, MOUNT_DEVICE, "/dev/console")->source =
				arena_strdup(view->arena, terminal);
			break;
		}
}

static int add_programs(struct view *view, struct error *err)
{
	const char *command = NULL, *helper = NULL;

	TRY(helper_path(HELPER_NAME, view->arena, &helper, err));
	layout_add(&view->layout, MOUNT_PROGRAM, HELPER_INSIDE)->source = helper;
	TRY(helper_path("vault", view->arena, &command, err));
	const char *inside = arena_printf(view->arena, SANDBOX_RUN "/bin/%s", command_name);
	layout_add(&view->layout, MOUNT_PROGRAM, inside)->source = command;
	return 0;
}

/* A link is followed if it leads to something that is shown, and is otherwise covered itself. */
static const char *system_file_to_cover(struct view *view, const char *path)
{
	const char *real = path_real(view->arena, path);
	struct stat status;

	if (real && layout_access_above(&view->layout, real) != ACCESS_NONE)
		return real;
	const char *parent = path_real(view->arena, path_parent(view->arena, path));
	if (!parent || layout_access(&view->layout, parent) == ACCESS_NONE)
		return NULL;
	real = path_join(view->arena, parent, path_name(path));
	return lstat(real, &status) == 0 ? real : NULL;
}

void view_add_file(struct view *view, const char *path, const void *bytes, size_t len)
{
	if (!path_is_within(path, SANDBOX_RUN))
		path = system_file_to_cover(view, path);
	if (!path)
		return;
	struct mount *mount = layout_add(&view->layout, MOUNT_FILE, path);
	mount->bytes = bytes;
	mount->len = len;
}

int view_plan(struct view *view, const struct sandbox_plan *plan, struct arena *arena,
	      struct error *err)
{
	*view = (struct view){.plan = plan,
			      .arena = arena,
			      .layout.arena = arena,
			      .parent = layout_from_description(&plan->parent_view, arena),
			      .host_home = real_home(arena)};
	TRY(add_grants(view, err));
	add_home(view);
	add_system(view);
	view_add_toolchains(view);
	add_devices(view);
	TRY(add_programs(view, err));
	view_add_account(view);
	for (size_t i = 0; i < plan->file_count; i++)
		view_add_file(view, plan->files[i].path, plan->files[i].bytes, plan->files[i].len);
	return 0;
}

int view_finish(struct view *view, struct error *err)
{
	view_inherit_covers(view);
	TRY(view_hide_private(view, err));
	TRY(view_mask_env_files(view, err));
	layout_finish(&view->layout);
	return 0;
}
