/* Who the task is: its account, and the name that it commits under. */
#include <fnmatch.h>
#include <pwd.h>

#include "base/io.h"
#include "injector/sandbox/git_config.h"
#include "injector/sandbox/launch.h"
#include "injector/sandbox/paths.h"
#include "injector/sandbox/protocol.h"
#include "injector/sandbox/view.h"

static void add_text(struct view *view, const char *path, const char *text)
{
	view_add_file(view, path, text, strlen(text));
}

static void set_variable(struct view *view, const char *name, const char *value)
{
	strings_add(view->arena, &view->environment,
		    arena_printf(view->arena, "%s=%s", name, value));
}

static const char *expand_home(struct view *view, const char *path)
{
	return starts_with(path, "~/") ? path_join(view->arena, view->host_home, path + 2) : path;
}

/* Of git's conditions, "gitdir:" is the one by which people choose an identity. */
static bool is_included(struct view *view, const char *key)
{
	static const char condition[] = "includeif.gitdir:";

	if (!starts_with(key, condition) || !ends_with(key, ".path"))
		return equal(key, "include.path");
	const char *written = key + strlen(condition);
	const char *pattern = expand_home(
		view, arena_copy(view->arena, written, (size_t)(strrchr(key, '.') - written)));
	pattern = arena_printf(view->arena, "%s%s%s", pattern[0] == '/' ? "" : "*/", pattern,
			       ends_with(pattern, "/") ? "*" : "");
	return fnmatch(pattern, path_join(view->arena, view->plan->workspace, ".git"), 0) == 0;
}

/* The rest of the caller's configuration may hold tokens, or name programs that are not shown. */
static void copy_identity(struct view *view, const char *path, int includes_left,
			  struct buffer *out)
{
	AUTO(buffer) text = {0};
	struct error ignored;

	if (includes_left < 0 || read_file(path, GIT_CONFIG_MAX, &text, &ignored) < 0)
		return;
	const struct git_config config =
		git_config_parse(view->arena, buffer_text(&text), text.len);
	for (size_t i = 0; i < config.count; i++) {
		const struct git_setting *setting = &config.settings[i];
		if (equal(setting->key, "user.name") || equal(setting->key, "user.email") ||
		    equal(setting->key, "init.defaultbranch"))
			git_config_append(out, setting);
		else if (is_included(view, setting->key))
			copy_identity(view,
				      path_join(view->arena, path_parent(view->arena, path),
						expand_home(view, setting->value)),
				      includes_left - 1, out);
	}
}

static void add_git_identity(struct view *view)
{
	enum { INCLUDE_DEPTH = 3 };
	const char *configuration = getenv("XDG_CONFIG_HOME");
	AUTO(buffer) identity = {0};

	if (!view->host_home)
		return;
	configuration = configuration && configuration[0] == '/' ? configuration
								 : expand_home(view, "~/.config");
	buffer_append_text(&identity, "[include]\n\tpath = /etc/gitconfig\n");
	copy_identity(view, path_join(view->arena, configuration, "git/config"), INCLUDE_DEPTH,
		      &identity);
	copy_identity(view, expand_home(view, "~/.gitconfig"), INCLUDE_DEPTH, &identity);
	add_text(view, SANDBOX_RUN "/gitconfig", arena_strdup(view->arena, identity.bytes));
	set_variable(view, "GIT_CONFIG_SYSTEM", SANDBOX_RUN "/gitconfig");
}

void view_add_account(struct view *view)
{
	const bool root = caller_is_root();
	const struct passwd *account = root ? NULL : getpwuid(geteuid());
	const char *name = account ? account->pw_name : "task";
	const unsigned uid = root ? ID_FOR_ROOT : geteuid(), gid = root ? ID_FOR_ROOT : getegid();
	const char *path = getenv("PATH");

	add_text(view, "/etc/passwd",
		 arena_printf(view->arena,
			      "root:x:0:0::/root:/bin/sh\n%s:x:%u:%u:%s:%s:/bin/sh\n"
			      "nobody:x:65534:65534::/:/bin/false\n",
			      name, uid, gid, account ? account->pw_gecos : "", view->home));
	add_text(view, "/etc/group",
		 arena_printf(view->arena, "root:x:0:\n%s:x:%u:\nnogroup:x:65534:\n", name, gid));
	add_git_identity(view);
	set_variable(view, "USER", name);
	set_variable(view, "LOGNAME", name);
	set_variable(view, "HOME", view->home);
	set_variable(view, "PWD", view->plan->workspace);
	set_variable(view, "TMPDIR", "/tmp");
	set_variable(view, "PATH",
		     arena_printf(view->arena, SANDBOX_RUN "/bin:%s",
				  path && path[0] ? path : "/usr/local/bin:/usr/bin:/bin"));
}
