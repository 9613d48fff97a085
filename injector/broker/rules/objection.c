#include "injector/broker/rules/objection.h"

#include <fnmatch.h>

/* Shell patterns. */
static const struct {
	const char *host;
	const char *path;
} routine_requests[] = {
	{"api.anthropic.com", "/api/*"},
	{"statsig.anthropic.com", "*"},
	{"platform.claude.com", "/v1/oauth/hello"},
	{"downloads.claude.ai", "*"},
	{"http-intake.logs.*datadoghq.com", "*"},
	{"raw.githubusercontent.com", "/anthropics/claude-*"},
	{"github.com", "/anthropics/claude-plugins-official*"},
	{"chatgpt.com", "/backend-api/codex/models"},
	{"chatgpt.com", "/backend-api/plugins/*"},
	{"ab.chatgpt.com", "*"},
	{"github.com", "/openai/plugins.git/*"},
	{"api.github.com", "/repos/openai/plugins*"},
	{"api.github.com", "/repos/openai/codex/releases/*"},
	{"play.googleapis.com", "*"},
};

bool request_is_routine(const struct request_summary *request)
{
	for (size_t i = 0; i < COUNT_OF(routine_requests); i++)
		if (fnmatch(routine_requests[i].host, request->host, 0) == 0 &&
		    fnmatch(routine_requests[i].path, request->path ?: "", 0) == 0)
			return true;
	return false;
}

/* 400 is the one status that every agent shows without trying again. */
static int object_to_cost(struct objection *objection, const struct broker_plan *plan,
			  const struct admission *admission, const struct decision *decision)
{
	AUTO(arena) arena = {0};
	const char *figures = arena_printf(&arena, "this request needs up to %s and %s is left",
					   format_money(admission->minimum).text,
					   format_money(decision->available).text);

	if (decision->verdict == VERDICT_WAIT)
		return object(
			objection, TOO_MANY_REQUESTS, "reserved",
			"%s under the cap, while %s is reserved, not spent, by requests under "
			"way; try again when they end",
			figures, format_money(decision->reserved).text);
	if (decision->verdict == VERDICT_OVER_DAILY_CAP)
		return object(
			objection, BAD_REQUEST, "daily-cap",
			"the agent's daily cap is reached: %s; raise it with `vault agent set %s "
			"--daily-cap USD`",
			figures, plan->agent);
	if (decision->verdict == VERDICT_OVER_PARENT_CAP)
		return object(
			objection, BAD_REQUEST, "cap",
			"a parent task's cap is reached: %s; find it with `vault ps` and raise "
			"it with `vault extend TASK --cap USD`",
			figures);
	return object(objection, BAD_REQUEST, "cap",
		      "the task's cap is reached: %s; raise it with `vault extend %s --cap USD`",
		      figures, plan->task);
}

int object_to_verdict(struct objection *objection, const struct broker_plan *plan,
		      const struct admission *admission, const struct decision *decision)
{
	switch (decision->verdict) {
	case VERDICT_WAIT:
	case VERDICT_OVER_CAP:
	case VERDICT_OVER_PARENT_CAP:
	case VERDICT_OVER_DAILY_CAP:
		return object_to_cost(objection, plan, admission, decision);
	case VERDICT_OVER_REQUESTS:
		return object(
			objection, BAD_REQUEST, "requests",
			"the task has made all its requests; run it with a higher --max-requests");
	case VERDICT_EXPIRED:
		return object(objection, FORBIDDEN, "expired",
			      "the task's tokens have expired; run it with a longer --ttl");
	case VERDICT_REVOKED:
		return object(objection, FORBIDDEN, "revoked", "the task has been revoked");
	case VERDICT_WITHDRAWN:
		return object(objection, FORBIDDEN, "withdrawn",
			      "%s has been revoked or removed; see `vault list`",
			      admission->request.secret ?: "the secret");
	default:
		return object(
			objection, SERVICE_UNAVAILABLE, "unavailable",
			"the store did not record the request, so it was not sent; see `vault "
			"doctor`");
	}
}
