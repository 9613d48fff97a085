/* Whether one policy asks for no more than another. Where that is not certain, it asks for more. */
#include "keystore/terms/policy.h"

#include <fnmatch.h>

#include "keystore/terms/scope.h"

typedef bool covers_function(const struct strings *wide, const char *narrow);

static bool globs_cover(const struct strings *wide, const char *narrow)
{
	bool is_literal = !strpbrk(narrow, "*?[\\");

	/* Read as text, narrow's wildcards can only be matched by stars, which match all they do.
	 */
	FOR_EACH_STRING (glob, wide) {
		bool comparable = is_literal || (!strpbrk(glob, "?[\\") && !strpbrk(narrow, "[\\"));
		if (equal(glob, narrow) || (comparable && fnmatch(glob, narrow, 0) == 0))
			return true;
	}
	return false;
}

static bool route_covers(const char *wide, const char *narrow)
{
	AUTO_FREE char *method = xstrdup(narrow);
	char *path = strchr(method, ' ');

	if (!path || equal(wide, narrow))
		return path != NULL;
	*path++ = '\0';
	/* Under an open end, only the part before narrow's first open stretch has to match. */
	char *open = strstr(path, "/**");
	if (open && !ends_with(wide, "/**"))
		return false;
	if (open)
		open[open == path] = '\0';
	return route_matches(wide, method, path);
}

static bool routes_cover(const struct strings *wide, const char *narrow)
{
	FOR_EACH_STRING (route, wide)
		if (route_covers(route, narrow))
			return true;
	return false;
}

static bool paths_cover(const struct strings *wide, const char *narrow)
{
	FOR_EACH_STRING (directory, wide)
		if (path_is_within(narrow, directory))
			return true;
	return false;
}

static int check_list(const char *name, const struct strings *wanted, const struct strings *limit,
		      covers_function *covers, struct error *err)
{
	FOR_EACH_STRING (item, wanted)
		if (limit->items && !covers(limit, item))
			return fail(err, EPERM, "--%s %.100s", name, item);
	return 0;
}

static int check_lists(const struct policy *wanted, const struct policy *limit, struct error *err)
{
	AUTO(arena) arena = {0};
	struct strings hosts = hosts_expand(&arena, &wanted->allow_host);
	struct strings most_hosts = hosts_expand(&arena, &limit->allow_host);

	if (!most_hosts.items)
		most_hosts = limit->allow_host;
	TRY(check_list("allow-host", &hosts, &most_hosts, hosts_cover, err));
	TRY(check_list("allow-route", &wanted->allow_route, &limit->allow_route, routes_cover,
		       err));
	TRY(check_list("model", &wanted->model, &limit->model, globs_cover, err));
	TRY(check_list("keep-env", &wanted->keep_env, &limit->keep_env, globs_cover, err));
	TRY(check_list("publish", &wanted->publish, &limit->publish, strings_contain, err));
	TRY(check_list("allow-command", &wanted->allow_command, &limit->allow_command,
		       strings_contain, err));
	TRY(check_list("write", &wanted->write, &limit->write, paths_cover, err));
	FOR_EACH_STRING (path, &wanted->read)
		if (limit->read.items && !paths_cover(&limit->read, path) &&
		    !paths_cover(&limit->write, path))
			return fail(err, EPERM, "--read %s", path);
	return 0;
}

int policy_check_within(const struct policy *wanted, const struct policy *limit, struct error *err)
{
	for (const struct option_spec *option = policy_options; option->name; option++) {
		if (!option_is_quantity(option) && option->type != OPTION_SWITCH)
			continue;
		const struct amount *asked = option_field(option, wanted);
		const struct amount *most = option_field(option, limit);
		if (!asked->set || !most->set || asked->value <= most->value)
			continue;
		if (option->type == OPTION_SWITCH)
			return fail(err, EPERM, "--%s", option->name);
		return fail(err, EPERM, "--%s over %s", option->name,
			    option_format(option, most->value).text);
	}
	if (wanted->home && limit->home && equal(wanted->home, "agent") &&
	    equal(limit->home, "task"))
		return fail(err, EPERM, "--home agent");
	return check_lists(wanted, limit, err);
}
