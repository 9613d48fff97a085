#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#include "audit/trace.h"
#include "base/text.h"
#include "keystore/agents.h"
#include "vault/listing.h"
#include "vault/support/audit_options.h"
#include "vault/support/incident.h"

enum { ITEMS_SHOWN = 8 };

static json_t *task_ids(const struct incident *incident, enum fate fate)
{
	json_t *ids = json_array();

	for (size_t i = 0; i < incident->task_count; i++)
		if (incident->tasks[i].fate == fate)
			json_array_append_new(ids, json_string(incident->tasks[i].task.id));
	return ids;
}

/* {MACHINE: whether all of its running tasks are known to be dead} */
static json_t *machines(const struct incident *incident)
{
	json_t *confirmed = json_object();

	for (size_t i = 0; i < incident->task_count; i++) {
		const struct covered_task *covered = &incident->tasks[i];
		const char *name = covered->task.machine;
		if (covered->fate != FATE_ENDED_BEFORE &&
		    !json_is_false(json_object_get(confirmed, name)))
			json_object_set(confirmed, name,
					json_boolean(covered->fate == FATE_KILLED));
	}
	return confirmed;
}

static char *agent_flag(const struct incident *incident, const char *agent)
{
	return arena_printf(incident->arena, "%s%s", equal(agent, DEFAULT_AGENT) ? "" : " --agent ",
			    equal(agent, DEFAULT_AGENT) ? "" : agent);
}

static json_t *secrets(const struct incident *incident, enum exposure exposure)
{
	json_t *names = json_array();

	for (size_t i = 0; i < incident->secret_count; i++)
		if (incident->secrets[i].exposure == exposure)
			json_array_append_new(names, json_string(incident->secrets[i].name));
	return names;
}

/* A parent's figures include its sub-tasks'. What was reserved is charged in full. */
static int64_t spent(const struct incident *incident, const json_t *covered)
{
	int64_t total = 0;

	for (size_t i = 0; i < incident->task_count; i++) {
		const struct task *task = &incident->tasks[i].task;
		if (!json_object_get(covered, task->parent))
			total += task->spent + task->reserved;
	}
	return total;
}

static int count_hosts(const struct incident *incident, const json_t *covered, json_t *hosts,
		       struct error *err)
{
	struct audit_chain chain;
	AUTO(audit_reader) reader = {.chain = &chain, .filter.kind = AUDIT_ADMITTED};
	const struct audit_entry *entry = NULL;
	int found = 0;

	if (incident->task_count == 0)
		return 0;
	reader.filter.since = INT64_MAX;
	for (size_t i = 0; i < incident->task_count; i++)
		reader.filter.since =
			MIN(reader.filter.since, incident->tasks[i].task.started - MINUTE);
	reader.filter.agent = incident->subject.secret ? NULL : incident->tasks[0].task.agent;
	TRY(audit_chain_of(incident->store, &chain, err));
	while ((found = audit_read(&reader, &entry, err)) > 0) {
		if (!entry->sound)
			return fail(err, EBADMSG, "the log was altered; run `vault audit verify`");
		if (!json_object_get(covered, entry->record.task))
			continue;
		json_auto_t *detail = audit_detail(&entry->record);
		audit_tally(hosts, json_text_at(detail, "host"), 1);
	}
	return found;
}

static void add_step(json_t *steps, const char *format, ...) PRINTF_LIKE(2);
static void add_step(json_t *steps, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	json_auto_t *step = json_vsprintf(format, arguments);
	va_end(arguments);
	AUTO_FREE char *named = text_with_command_name(json_string_value(step));
	json_array_append_new(steps, json_string(named));
}

static json_t *next_steps(const struct incident *incident)
{
	const struct subject *subject = &incident->subject;
	json_t *steps = json_array();

	for (size_t i = 0; i < incident->secret_count; i++) {
		const struct covered_secret *secret = &incident->secrets[i];
		if (incident_condemns(incident, secret))
			add_step(steps, "vault rotate %s%s", secret->name,
				 agent_flag(incident, secret->agent));
	}
	if (subject->task) {
		add_step(steps, "vault audit trace --task %s", subject->task);
	} else if (subject->secret) {
		add_step(steps, "vault audit trace --secret %s%s", subject->secret,
			 agent_flag(incident, subject->agent));
	} else {
		add_step(steps, "vault audit trace --agent %s", subject->agent);
		add_step(steps, "vault agent resume %s", subject->agent);
	}
	return steps;
}

static void print_field(const char *title, const struct buffer *text)
{
	AUTO(buffer) escaped = {0};

	text_escape(&escaped, text->bytes, text->len);
	printf("  %-15s %s\n", title, buffer_text(&escaped));
}

/* Prints nothing for an empty list. */
static void print_list(const char *title, const json_t *items, size_t shown, const char *remark)
{
	AUTO(buffer) text = {0};
	size_t count = json_array_size(items);

	for (size_t i = 0; i < MIN(count, shown); i++)
		buffer_printf(&text, "%s%s", i ? ", " : "",
			      json_string_value(json_array_get(items, i)));
	if (count > shown)
		buffer_printf(&text, " and %zu more", count - shown);
	buffer_append_text(&text, remark);
	if (count)
		print_field(title, &text);
}

/* {"a": 2, "b": true} shows as "a (2), b (confirmed)". */
static void print_members(const char *title, json_t *members)
{
	AUTO(buffer) text = {0};
	const char *key = NULL;
	json_t *value = NULL;

	json_object_foreach (members, key, value) {
		buffer_printf(&text, "%s%s (", text.len ? ", " : "", key);
		if (json_is_boolean(value))
			buffer_append_text(&text,
					   json_is_true(value) ? "confirmed" : "NOT confirmed");
		else
			json_append(&text, value);
		buffer_append_text(&text, ")");
	}
	if (text.len)
		print_field(title, &text);
}

static void print_report(const struct incident *incident, const json_t *report, int64_t total)
{
	const struct subject *subject = &incident->subject;
	const json_t *killed = json_object_get(report, "killed"), *step = NULL;
	size_t index = json_array_size(killed);

	printf("Revoked %s %s; killed %zu task%s.\n",
	       subject->task     ? "task"
	       : subject->secret ? "secret"
				 : "agent",
	       subject->task     ? subject->task
	       : subject->secret ? subject->secret
				 : subject->agent,
	       index, index == 1 ? "" : "s");
	print_list("Killed", killed, ITEMS_SHOWN, "");
	print_list("Not confirmed", json_object_get(report, "unconfirmed"), ITEMS_SHOWN, "");
	if (sql_is_shared(store_db(incident->store)))
		print_members("Machines", json_object_get(report, "machines"));
	printf("  %-15s %s in %zu task%s\n", "Spent", format_money(total).text,
	       incident->task_count, incident->task_count == 1 ? "" : "s");
	print_members("Hosts reached", json_object_get(report, "hosts"));
	print_list("Safe", json_object_get(report, "brokered"), SIZE_MAX,
		   " (brokered: the tasks had only tokens)");
	print_list("Exposed", json_object_get(report, "exposed"), SIZE_MAX,
		   " (delivered raw: withheld until rotated)");
	print_list("Exposed before", json_object_get(report, "superseded"), SIZE_MAX,
		   " (an older value: check that the provider refuses it)");
	puts("Next:");
	json_array_foreach (json_object_get(report, "next"), index, step)
		printf("  %s\n", json_string_value(step));
}

int incident_report(const struct incident *incident, bool as_json, struct error *err)
{
	const struct subject *subject = &incident->subject;
	json_auto_t *covered = json_object(), *hosts = json_object();

	for (size_t i = 0; i < incident->task_count; i++)
		json_object_set(covered, incident->tasks[i].task.id, json_true());
	/* The rest of the report is due even if the log cannot be read. */
	int counted = count_hosts(incident, covered, hosts, err);
	int64_t total = spent(incident, covered);
	json_auto_t *report = json_pack(
		"{ss? ss? ss? so so so so sO so so so so}", "agent", subject->agent, "task",
		subject->task, "secret", subject->secret, "killed", task_ids(incident, FATE_KILLED),
		"unconfirmed", task_ids(incident, FATE_UNCONFIRMED), "machines", machines(incident),
		"spent_usd", json_dollars(total), "hosts", hosts, "brokered",
		secrets(incident, EXPOSURE_BROKERED), "exposed", secrets(incident, EXPOSURE_RAW),
		"superseded", secrets(incident, EXPOSURE_SUPERSEDED), "next", next_steps(incident));

	if (as_json)
		print_json(report);
	else
		print_report(incident, report, total);
	fflush(stdout);
	if (json_array_size(json_object_get(report, "unconfirmed")))
		return fail(
			err, ETIMEDOUT,
			"some tasks may still be running, though no request of theirs is admitted; "
			"run this again on their machines");
	return counted < 0 ? fail_within(err, "revoked, but the list of hosts is incomplete") : 0;
}
