#include "vault/support/audit_options.h"

#include <sys/param.h>
#include <time.h>

#include "vault/support/progress.h"

#define FIELD(name) offsetof(struct audit_options, name)

const struct option_spec audit_filter_options[] = {
	{"task", OPTION_TEXT, FIELD(task), "ID", "Only events of this task"},
	{"secret", OPTION_TEXT, FIELD(secret), "NAME", "Only events of this secret"},
	{"kind", OPTION_TEXT, FIELD(kind), "KIND", "Only this kind (task.start) or family (task)"},
	{"refused", OPTION_FLAG, FIELD(refused), NULL, "Only refusals"},
	{"since", OPTION_TEXT, FIELD(since), "WHEN",
	 "From then on: 2h, 2030-01-31, 2030-01-31T09:00Z"},
	{"before", OPTION_TEXT, FIELD(before), "WHEN", "Up to then"},
	{0},
};

static bool parse_calendar(const char *text, int64_t *out)
{
	static const char *const formats[] = {"%F",    "%FT%T%z", "%FT%R%z", "%FT%T",
					      "%FT%R", "%F %T",   "%F %R"};

	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		struct tm fields = {0};
		const char *rest = strptime(text, formats[i], &fields);
		if (!rest || *rest)
			continue;
		int day = fields.tm_mday;
		long offset = fields.tm_gmtoff;
		*out = (timegm(&fields) - offset) * SECOND;
		/* timegm() would take 30 February for a day in March. */
		return day == fields.tm_mday;
	}
	return false;
}

int parse_moment(const char *text, int64_t *out, struct error *err)
{
	bool has_unit = text[strspn(text, "0123456789.")] != '\0';
	int64_t ago = 0;

	if (has_unit && parse_duration(text, &ago, err) >= 0)
		*out = clock_now() - ago;
	else if (!parse_calendar(text, out))
		return fail(err, EINVAL,
			    "not a time; write 2h or 90d for that long ago, 2030-01-31, or "
			    "2030-01-31T09:00:00Z");
	/* A filter takes 0 for no limit. */
	*out = MAX(*out, 1);
	return 0;
}

int audit_options_filter(const struct audit_options *options, const char *agent,
			 struct audit_filter *out, struct error *err)
{
	*out = (struct audit_filter){agent, options->task, options->secret, options->kind,
				     options->refused};
	if (options->since && parse_moment(options->since, &out->since, err) < 0)
		return fail_within(err, "--since");
	if (options->before && parse_moment(options->before, &out->before, err) < 0)
		return fail_within(err, "--before");
	return 0;
}

int audit_chain_of(struct store *store, struct audit_chain *out, struct error *err)
{
	TRY(store_begin(store, SQL_READ, err));
	*out = *store_chain(store);
	return store_end(store, 0, err);
}

int audit_verify_aloud(struct store *store, struct audit_check *check, struct error *err)
{
	check->progress = progress_begin("Checking the log");
	int result = audit_verify(store_chain(store), check, err);

	progress_end();
	return result;
}
