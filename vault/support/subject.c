#include "vault/support/subject.h"

const struct option_spec subject_options[] = {
	{"task", OPTION_TEXT, offsetof(struct subject, task), "ID", "A task and its sub-tasks"},
	{"secret", OPTION_TEXT, offsetof(struct subject, secret), "NAME",
	 "A secret; --agent says whose"},
	{0},
};

int subject_of(const struct invocation *call, struct subject *out, struct error *err)
{
	*out = *(const struct subject *)call->options;
	out->agent = call->agent;
	if (!out->task == !(out->secret || out->agent))
		return fail(err, EINVAL, "give one of --agent NAME, --task ID and --secret NAME");
	return 0;
}
