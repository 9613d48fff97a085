/* Who the task is: its account, and the name that it commits under. */
#include <pwd.h>

#include "injector/sandbox/launch.h"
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
	set_variable(view, "USER", name);
	set_variable(view, "LOGNAME", name);
	set_variable(view, "HOME", view->home);
	set_variable(view, "PWD", view->plan->workspace);
	set_variable(view, "TMPDIR", "/tmp");
	set_variable(view, "PATH",
		     arena_printf(view->arena, SANDBOX_RUN "/bin:%s",
				  path && path[0] ? path : "/usr/local/bin:/usr/bin:/bin"));
}
