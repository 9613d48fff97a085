#include "injector/task/report.h"

#include "base/text.h"
#include "injector/task/task.h"

enum { REFUSALS_SHOWN = 3 };

json_t *report_make(const struct task *ended, const struct refusals *refusals, const char *message)
{
	json_t *report = json_pack(
		"{ss ss si ss so so so sI so}", "task", ended->id, "agent", ended->agent, "status",
		ended->status, "reason", ended->reason, "spent_usd", json_dollars(ended->spent),
		"estimated_usd", json_dollars(ended->estimated), "cap_usd",
		json_dollars(ended->cap), "requests", (json_int_t)ended->requests, "refusals",
		refusals_list(refusals));

	if (message)
		json_object_set_new(report, "message", json_text(message));
	return report;
}

json_t *report_refused(const struct error *cause)
{
	return json_pack("{si ss so}", "status", STATUS_REFUSED, "reason", "refused", "message",
			 json_text(cause->message));
}

int report_as_failure(const json_t *report, struct error *err)
{
	const char *reason = json_text_at(report, "reason");

	if (reason && equal(reason, "refused"))
		return fail(err, EPERM, "%s", json_text_at(report, "message"));
	return 0;
}

struct budget budget_of_day(const struct agent *agent)
{
	return (struct budget){amount_or(agent->policy.daily_cap, DEFAULT_DAILY_CAP),
			       agent->spent_today, agent->reserved};
}

json_t *report_budget(const char *agent, const struct budget *budget, int64_t remaining)
{
	return json_pack("{ss so so so so}", "agent", agent, "cap_usd", json_dollars(budget->cap),
			 "spent_usd", json_dollars(budget->spent), "reserved_usd",
			 json_dollars(budget->reserved), "remaining_usd", json_dollars(remaining));
}

static void tell_spending(const json_t *report)
{
	json_int_t requests = json_integer_value(json_object_get(report, "requests"));
	double spent = json_number_value(json_object_get(report, "spent_usd"));
	bool estimated = json_number_value(json_object_get(report, "estimated_usd")) > 0;

	if (requests > 0)
		notice("spent %s$%.*f of $%.2f in %lld request%s", estimated ? "about " : "",
		       spent > 0 && spent < 0.01 ? 4 : 2, spent,
		       json_number_value(json_object_get(report, "cap_usd")), requests,
		       requests == 1 ? "" : "s");
}

static void tell_refusals(const json_t *report)
{
	AUTO(arena) arena = {0};
	struct strings refused = {0};
	const json_t *tally = NULL;
	size_t index = 0;

	json_array_foreach (json_object_get(report, "refusals"), index, tally) {
		const char *host = json_text_at(tally, "host"),
			   *reason = json_text_at(tally, "reason");
		const char *text = host ? arena_printf(&arena, "%s (%s)", host, reason) : reason;
		if (!json_object_get(tally, "routine") && !strings_contain(&refused, text))
			strings_add(&arena, &refused, text);
	}
	if (refused.count == 0)
		return;
	if (refused.count > REFUSALS_SHOWN) {
		refused.items[REFUSALS_SHOWN] = "and more";
		refused.count = REFUSALS_SHOWN + 1;
	}
	notice("refused %s; see `vault audit log --refused --task %s`",
	       strings_join(&arena, &refused, ", "), json_text_at(report, "task"));
}

void report_tell(const json_t *report)
{
	if (json_text_at(report, "message"))
		notice("%s", json_text_at(report, "message"));
	if (isatty(STDERR_FILENO)) {
		tell_spending(report);
		tell_refusals(report);
	}
}
