/* One pass over the log. JSON objects serve as hash tables. */
#include "audit/trace.h"

#include <inttypes.h>

#include "base/units.h"

struct trace {
	const struct audit_filter *origin;
	json_t *reached;  /* the result */
	json_t *running;  /* id -> task, reached or not */
	json_t *entries;  /* ids of the origin's secret, which other agents may share */
	json_t *writable; /* place -> the first reached task that could write it */
	json_t *above;    /* place -> a writable place at or under it */
	bool spreading;   /* a place became writable: look at the running tasks again */
};

static void trace_cleanup(struct trace *trace)
{
	json_decref(trace->reached);
	json_decref(trace->running);
	json_decref(trace->entries);
	json_decref(trace->writable);
	json_decref(trace->above);
}

void audit_tally(json_t *counts, const char *key, json_int_t amount)
{
	json_int_t so_far = json_integer_value(json_object_get(counts, key));

	json_object_set_new(counts, key, json_integer(so_far + amount));
}

static bool is_reached(const json_t *task)
{
	return json_text_at(task, "link") != NULL;
}

/* A place is "MACHINE /PATH": the same path on another machine is another directory. */
static char *place_of(const json_t *task, const json_t *path)
{
	const char *machine = json_text_at(task, "machine"), *text = json_string_value(path);

	return xasprintf("%s %s", machine ? machine : "", text && !equal(text, "/") ? text : "");
}

static bool go_up(char *place)
{
	char *slash = strrchr(place, '/');

	if (slash)
		*slash = '\0';
	return slash != NULL;
}

static void mark_writable(struct trace *trace, json_t *task, json_t *path)
{
	AUTO_FREE char *place = place_of(task, path);

	if (json_object_get(trace->writable, place))
		return;
	json_auto_t *link =
		json_pack("{sO sO}", "from", json_object_get(task, "task"), "directory", path);
	json_object_set(trace->writable, place, link);
	for (bool more = true; more && !json_object_get(trace->above, place); more = go_up(place))
		json_object_set(trace->above, place, link);
	trace->spreading = true;
}

static void reach(struct trace *trace, json_t *task, const char *link)
{
	size_t index = 0;
	json_t *path = NULL;

	if (!is_reached(task))
		json_array_append(trace->reached, task);
	json_object_set_new(task, "link", json_string(link));
	json_array_foreach (json_object_get(task, "writable"), index, path)
		mark_writable(trace, task, path);
}

static json_t *find_overlap(const struct trace *trace, const json_t *task, const char *list)
{
	size_t index = 0;
	const json_t *path = NULL;

	json_array_foreach (json_object_get(task, list), index, path) {
		AUTO_FREE char *place = place_of(task, path);
		json_t *link = json_object_get(trace->above, place);
		while (!link && go_up(place))
			link = json_object_get(trace->writable, place);
		if (link)
			return link;
	}
	return NULL;
}

static void follow_links(struct trace *trace, json_t *task)
{
	const char *parent = json_text_at(task, "parent");

	if (is_reached(task))
		return;
	if (parent && is_reached(json_object_get(trace->running, parent))) {
		json_object_set_new(task, "from", json_string(parent));
		reach(trace, task, "sub-task");
		return;
	}
	json_t *link = find_overlap(trace, task, "writable");
	link = link ? link : find_overlap(trace, task, "readable");
	if (link) {
		json_object_update(task, link);
		reach(trace, task, "directory");
	}
}

/* A task that was already running reads what a newly reached one writes. */
static void spread(struct trace *trace)
{
	const char *id = NULL;
	json_t *task = NULL;

	while (TAKE_LEAVING(trace->spreading, false))
		json_object_foreach (trace->running, id, task)
			follow_links(trace, task);
}

static void make_origin(struct trace *trace, json_t *task)
{
	json_object_set_new(task, "from", json_null());
	json_object_del(task, "directory");
	reach(trace, task, "origin");
}

static void on_start(struct trace *trace, const struct audit_record *record, json_t *detail)
{
	static const char *const kept[] = {"parent",    "program",  "machine",
					   "workspace", "writable", "readable"};
	const struct audit_filter *origin = trace->origin;
	json_t *task =
		json_pack("{ss so ss sn sn sf s{} s{} si}", "task", record->task, "agent",
			  json_text(record->agent), "started", format_time(record->time).text,
			  "ended", "reason", "spent_usd", 0.0, "secrets", "hosts", "refused", 0);

	for (size_t i = 0; i < COUNT_OF(kept); i++)
		json_object_set(task, kept[i], json_object_get(detail, kept[i]));
	json_object_set_new(trace->running, record->task, task);
	if (origin->task ? equal(origin->task, record->task)
			 : !origin->secret && record->agent && equal(origin->agent, record->agent))
		make_origin(trace, task);
	follow_links(trace, task);
}

static bool names_origin_secret(const struct audit_filter *origin,
				const struct audit_record *record)
{
	return origin->secret && record->secret && equal(origin->secret, record->secret) &&
	       (!origin->agent || (record->agent && equal(origin->agent, record->agent)));
}

static void on_release(struct trace *trace, json_t *task, const struct audit_record *record,
		       const json_t *detail)
{
	const char *id = json_text_at(detail, "id");
	bool raw = json_is_true(json_object_get(detail, "raw"));

	json_object_set_new(json_object_get(task, "secrets"), record->secret,
			    json_string(raw ? "raw" : "brokered"));
	if (id && json_object_get(trace->entries, id))
		make_origin(trace, task);
}

static void on_activity(json_t *task, const struct audit_record *record, const json_t *detail)
{
	const char *host = json_text_at(detail, "host");
	json_int_t count = json_integer_value(json_object_get(detail, "count"));
	double cost = json_number_value(json_object_get(detail, "cost_usd"));
	json_t *spent = json_object_get(task, "spent_usd");

	if (audit_is_refusal(record))
		audit_tally(task, "refused", count ? count : 1);
	else if (host && equal(record->kind, AUDIT_ADMITTED))
		audit_tally(json_object_get(task, "hosts"), host, 1);
	json_real_set(spent, json_real_value(spent) + cost);
}

static void on_end(struct trace *trace, json_t *task, const struct audit_record *record,
		   const json_t *detail)
{
	json_object_set_new(task, "ended", json_string(format_time(record->time).text));
	json_object_set(task, "reason", json_object_get(detail, "reason"));
	json_object_del(trace->running, record->task);
}

static void on_event(struct trace *trace, const struct audit_record *record)
{
	json_t *task = record->task ? json_object_get(trace->running, record->task) : NULL;

	/* Most events are requests of tasks that do not matter, and need no parsing. */
	if (starts_with(record->kind, "request.") && !is_reached(task))
		return;
	json_auto_t *detail = audit_detail(record);
	if (names_origin_secret(trace->origin, record) && starts_with(record->kind, "secret."))
		json_object_set(trace->entries, json_text_at(detail, "id"), json_true());

	if (record->task && equal(record->kind, "task.start"))
		on_start(trace, record, detail);
	else if (task && equal(record->kind, "secret.release"))
		on_release(trace, task, record, detail);
	else if (task && equal(record->kind, "task.end"))
		on_end(trace, task, record, detail);
	else if (task)
		on_activity(task, record, detail);
	spread(trace);
}

int audit_trace(const struct audit_chain *chain, const struct audit_filter *origin, json_t **out,
		struct error *err)
{
	AUTO(audit_reader) reader = {.chain = chain};
	AUTO(trace)
	trace = {origin, json_array(), json_object(), json_object(), json_object(), json_object()};
	const struct audit_entry *entry = NULL;
	int found = 0;

	while ((found = audit_read(&reader, &entry, err)) > 0) {
		if (!entry->record.kind)
			continue;
		if (!entry->sound)
			return fail(err, EBADMSG,
				    "the log was altered at event %" PRId64
				    "; run `vault audit verify`",
				    entry->record.sequence);
		on_event(&trace, &entry->record);
	}
	TRY(found);
	*out = TAKE(trace.reached);
	return 0;
}
