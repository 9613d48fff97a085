#include "keystore/terms/policy.h"

#include "keystore/terms/scope.h"

static int check_port(const char *text, struct error *err)
{
	int64_t port = 0;

	if (parse_count(text, &port, err) < 0 || port < 1 || port > UINT16_MAX)
		return fail(err, EINVAL, "expected a port from 1 to 65535");
	return 0;
}

static int check_home(const char *text, struct error *err)
{
	if (!equal(text, "task") && !equal(text, "agent"))
		return fail(err, EINVAL, "expected task or agent");
	return 0;
}

static int check_name(const char *text, struct error *err)
{
	if (!*text || strchr(text, '='))
		return fail(err, EINVAL, "expected a name alone; `vault set NAME` stores a value");
	return 0;
}

#define AT(field) offsetof(struct policy, field)

const struct option_spec policy_options[] = {
	{"env", OPTION_LIST, AT(env), "NAME", "Give only these secrets, as $NAME; globs work",
	 check_name},
	{"memfd", OPTION_LIST, AT(memfd), "NAME", "The same, as a path in $NAME_FILE", check_name},
	{"cap", OPTION_MONEY, AT(cap), "USD", "The most that the task may spend (10)"},
	{"daily-cap", OPTION_MONEY, AT(daily_cap), "USD", "Agent only: the most per UTC day (100)"},
	{"daily-tasks", OPTION_COUNT, AT(daily_tasks), "N", "Agent only: tasks per UTC day"},
	{"max-requests", OPTION_COUNT, AT(max_requests), "N", "Refuse keyed requests past this"},
	{"ttl", OPTION_DURATION, AT(ttl), "DURATION", "Refuse keyed requests after this long"},
	{"soft-cap", OPTION_SWITCH, AT(soft_cap), NULL, "Admit requests whose cost has no bound"},
	{"model", OPTION_LIST, AT(model), "GLOB", "Allow only these models"},
	{"allow-route", OPTION_LIST, AT(allow_route), "ROUTE",
	 "Use keys only for these: 'GET /repos/**'", route_check},
	{"allow-host", OPTION_LIST, AT(allow_host), "HOST[:PORT]",
	 "Reach this too, without a key; or a group: @npm", host_or_group_check},
	{"ask-hosts", OPTION_SWITCH, AT(ask_hosts), NULL, "Hold other hosts for `vault approve`"},
	{"publish", OPTION_LIST, AT(publish), "PORT", "Reach a server inside from localhost",
	 check_port},
	{"read", OPTION_LIST, AT(read), "PATH", "Show this path, read-only"},
	{"write", OPTION_LIST, AT(write), "PATH", "Show this path, writable"},
	{"home", OPTION_TEXT, AT(home), "task|agent",
	 "A fresh home, or one kept for this directory", check_home},
	{"allow-userns", OPTION_SWITCH, AT(allow_userns), NULL, "Allow sandboxes of its own"},
	{"keep-env", OPTION_LIST, AT(keep_env), "NAME", "Pass this variable through", check_name},
	{"allow-command", OPTION_LIST, AT(allow_command), "PROGRAM", "Start only these programs"},
	{"no-mask", OPTION_SWITCH, AT(no_mask), NULL, "Leave secrets in the output"},
	{"timeout", OPTION_DURATION, AT(timeout), "DURATION", "End the task after this long"},
	{"cpu", OPTION_DURATION, AT(cpu), "DURATION", "End it after this much processor time"},
	{"memory", OPTION_SIZE, AT(memory), "SIZE", "End it past this much memory"},
	{"pids", OPTION_COUNT, AT(pids), "N", "The most processes and threads (4096)"},
	{"max-output", OPTION_SIZE, AT(max_output), "SIZE", "End it past this much output"},
	{0},
};

static int resolve_each(struct strings *paths, struct arena *arena, struct error *err)
{
	struct strings resolved = {0};

	FOR_EACH_STRING (path, paths) {
		AUTO_FREE char *real = realpath(path, NULL);
		if (!real)
			return fail(err, errno, "cannot give access to %s: %m; check the path",
				    path);
		strings_add(arena, &resolved, real);
	}
	if (resolved.count)
		*paths = resolved;
	return 0;
}

int policy_resolve_paths(struct policy *policy, struct arena *arena, struct error *err)
{
	TRY(resolve_each(&policy->read, arena, err));
	return resolve_each(&policy->write, arena, err);
}

void policy_inherit(struct policy *policy, const struct policy *defaults)
{
	const struct policy own = *policy;

	for (const struct option_spec *option = policy_options; option->name; option++)
		if (!option_is_set(option, policy))
			option_copy(option, policy, defaults);
	/* Together these two are one choice of secrets. */
	if (own.env.items || own.memfd.items) {
		policy->env = own.env;
		policy->memfd = own.memfd;
	}
}

void policy_inherit_restrictions(struct policy *policy, const struct policy *defaults)
{
	struct policy restrictions = {
		.model = defaults->model,
		.allow_route = defaults->allow_route,
		.allow_command = defaults->allow_command,
	};

	for (const struct option_spec *option = policy_options; option->name; option++)
		if (option_is_quantity(option))
			option_copy(option, &restrictions, defaults);
	policy_inherit(policy, &restrictions);
}

void policy_close(struct policy *policy)
{
	const struct amount off = amount_of(false);

	policy_inherit(policy, &(struct policy){
				       .cap = amount_of(DEFAULT_CAP),
				       .pids = amount_of(DEFAULT_PIDS),
				       .allow_host = strings_none(),
				       .publish = strings_none(),
				       .read = strings_none(),
				       .write = strings_none(),
				       .keep_env = strings_none(),
				       .home = "task",
				       .soft_cap = off,
				       .ask_hosts = off,
				       .allow_userns = off,
				       .no_mask = off,
			       });
}

json_t *policy_changes(const struct policy *policy)
{
	struct policy built_in = {0};

	policy_close(&built_in);
	json_auto_t *defaults = options_to_json(policy_options, &built_in);
	json_t *changes = options_to_json(policy_options, policy), *value = NULL;
	const char *name = NULL;

	json_object_foreach (defaults, name, value)
		if (json_equal(value, json_object_get(changes, name)))
			json_object_del(changes, name);
	return changes;
}
