#include "injector/task/plan.h"

#include <sys/param.h>

#include "injector/delivery/delivery.h"
#include "injector/presets/presets.h"
#include "keystore/terms/scope.h"

/* Completes a message that so far names only the excess. */
static int too_wide(const struct bounds *bounds, const struct policy *limit, struct error *err)
{
	const struct error excess = *err;

	if (limit == bounds->parent)
		return fail(err, EPERM, "%s is more than the parent task has; ask for less",
			    excess.message);
	return fail(err, EPERM,
		    "%s is more than agent %s's policy allows; ask for less, or have its owner run "
		    "`vault agent set %s`",
		    excess.message, bounds->agent, bounds->agent);
}

static int check_agent_options(const struct policy *asked, struct error *err)
{
	for (const struct option_spec *option = policy_options; option->name; option++)
		if (!policy_option_is_for_tasks(option) && option_is_set(option, asked))
			return fail(err, EINVAL,
				    "--%s belongs to an agent; set it with `vault agent set`",
				    option->name);
	return 0;
}

static int check_program(const struct policy *options, const char *program, struct arena *arena,
			 struct error *err)
{
	if (!options->allow_command.items || strings_contain(&options->allow_command, program))
		return 0;
	return fail(err, EPERM, "%.100s is not among the programs that --allow-command lists (%s)",
		    program, strings_join(arena, &options->allow_command, ", "));
}

static int limit_captured_output(const struct policy *asked, struct policy *options,
				 struct error *err)
{
	const int64_t limit = amount_or(options->max_output, CAPTURED_OUTPUT_DEFAULT);

	/* A larger one that came from above is only a ceiling. */
	options->max_output = amount_of(MIN(limit, CAPTURED_OUTPUT_MAX));
	if (amount_or(asked->max_output, 0) > CAPTURED_OUTPUT_MAX)
		return fail(err, EINVAL, "collected output is limited to %s; lower --max-output",
			    format_limit(CAPTURED_OUTPUT_MAX).text);
	return 0;
}

/* Fills in what the request leaves unset, and gives the limit that it was checked against. */
static int narrow(const struct task_request *request, const struct bounds *bounds,
		  struct policy *options, struct policy *limit, struct error *err)
{
	const struct policy *above = bounds->parent ? bounds->parent : bounds->policy;

	*limit = *above;
	if (bounds->parent || request->may_only_narrow)
		policy_close(limit);
	if (bounds->parent) {
		/* Paths are checked in the parent's view, and variables come from the parent. */
		limit->read = limit->write = limit->keep_env = (struct strings){0};
		/* A kept home would be shared with siblings and with later tasks. */
		limit->home = "task";
	}
	if (policy_check_within(options, limit, err) < 0)
		return too_wide(bounds, above, err);
	if (bounds->parent)
		policy_inherit_restrictions(options, above);
	else
		policy_inherit(options, above);
	return 0;
}

static void apply_preset(struct policy *options, const char *program, const struct policy *limit)
{
	struct policy preset = {0};

	preset_default_options(program, &preset);
	for (const struct option_spec *option = policy_options; option->name; option++) {
		struct policy one = {0};
		struct error excess;

		option_copy(option, &one, &preset);
		if (policy_check_within(&one, limit, &excess) == 0)
			policy_inherit(options, &one);
	}
}

int plan_options(const struct task_request *request, const struct bounds *bounds,
		 struct arena *arena, struct policy *out, struct error *err)
{
	struct policy options = request->options, limit;

	TRY(check_agent_options(&options, err));
	TRY(narrow(request, bounds, &options, &limit, err));
	TRY(check_program(&options, request->argv.items[0], arena, err));
	apply_preset(&options, request->argv.items[0], &limit);
	if (request->is_captured)
		TRY(limit_captured_output(&request->options, &options, err));
	options.allow_host = hosts_expand(arena, &options.allow_host);
	policy_close(&options);
	*out = options;
	return 0;
}

static int ways_named(const struct policy *policy, const char *name)
{
	return (strings_match(&policy->env, name) ? BY_ENVIRONMENT : 0) |
	       (strings_match(&policy->memfd, name) ? BY_MEMFD : 0);
}

static int ways_allowed(const struct task_request *request, const struct policy *limit,
			const struct entry *entry)
{
	const int both = BY_ENVIRONMENT | BY_MEMFD;

	if (!names_secrets(limit))
		return request->may_only_narrow && binding_kind(&entry->binding) == ENTRY_RAW
			       ? 0
			       : both;
	/* A memfd is the narrower way. */
	int ways = ways_named(limit, entry->name);
	return ways & BY_ENVIRONMENT ? both : ways;
}

int plan_entry(const struct task_request *request, const struct bounds *bounds,
	       const struct policy *options, const struct entry *entry, struct error *err)
{
	const struct policy *limit = bounds->parent ? bounds->parent : bounds->policy;
	enum entry_kind kind = binding_kind(&entry->binding);
	int allowed = ways_allowed(request, limit, entry);
	int wanted = ways_named(options, entry->name);
	bool is_named = strings_contain(&options->env, entry->name) ||
			strings_contain(&options->memfd, entry->name);

	if (kind == ENTRY_ADMIN && is_named)
		return fail(err, EPERM, "%s is an administrative key, which no task can be given",
			    entry->name);
	if (kind == ENTRY_ADMIN)
		return 0;
	if (kind == ENTRY_PLAIN)
		return wanted | BY_ENVIRONMENT;
	if (!names_secrets(options) && kind == ENTRY_BROKERED)
		wanted = allowed == BY_MEMFD ? BY_MEMFD : BY_ENVIRONMENT;
	if (is_named && (wanted & ~allowed)) {
		error_set(err, EPERM, "--%s %s",
			  wanted & ~allowed & BY_ENVIRONMENT ? "env" : "memfd", entry->name);
		return too_wide(bounds, limit, err);
	}
	if (is_named && entry->withheld)
		return fail(
			err, EKEYREVOKED,
			"%s is withheld since a revocation; replace it with `vault rotate %s`, or "
			"clear it with `vault rotate %s --keep`",
			entry->name, entry->name, entry->name);
	return entry->withheld ? 0 : wanted & allowed;
}
