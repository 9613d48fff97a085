#include "vault/support/incident.h"

#include <sys/param.h>

#include "keystore/agents.h"
#include "vault/support/kill.h"

#define LOCAL_PATIENCE (10 * SECOND)
#define REMOTE_PATIENCE (3 * SECOND)

/* Without the entry's id, which takes a key to read, the holder's own name has to do. */
static bool holds(const struct task *task, const struct subject *subject, const char *entry_id)
{
	for (size_t i = 0; i < task->grant_count; i++)
		if (entry_id ? equal(task->grants[i].entry_id, entry_id)
			     : equal(task->grants[i].name, subject->secret) &&
				       equal(task->agent, subject->agent))
			return true;
	return false;
}

static bool is_named(const struct task *task, const struct subject *subject, const char *entry_id)
{
	if (subject->task)
		return equal(task->id, subject->task);
	return subject->secret ? holds(task, subject, entry_id)
			       : equal(task->agent, subject->agent);
}

/* Keeps the named tasks and their descendants, and returns how many those are. */
static size_t select_tasks(struct task *tasks, size_t count, const struct subject *subject,
			   const char *entry_id)
{
	json_auto_t *chosen = json_object();
	size_t kept = 0;

	/* Until nothing changes, since nothing vouches for the order of unverified rows. */
	for (size_t before = SIZE_MAX; before != json_object_size(chosen);) {
		before = json_object_size(chosen);
		for (size_t i = 0; i < count; i++)
			if (is_named(&tasks[i], subject, entry_id) ||
			    json_object_get(chosen, tasks[i].parent))
				json_object_set(chosen, tasks[i].id, json_true());
	}
	for (size_t i = 0; i < count; i++)
		if (json_object_get(chosen, tasks[i].id))
			tasks[kept++] = tasks[i];
	return kept;
}

/* The id under which some running task of the holder has the secret, or NULL. */
static const char *guess_entry_id(const struct task *tasks, size_t count,
				  const struct subject *subject)
{
	for (size_t i = 0; subject->secret && i < count; i++)
		for (size_t j = 0; j < tasks[i].grant_count; j++)
			if (equal(tasks[i].agent, subject->agent) &&
			    equal(tasks[i].grants[j].name, subject->secret))
				return tasks[i].grants[j].entry_id;
	return NULL;
}

int incident_kill_early(struct incident *incident, struct error *err)
{
	const struct subject *subject = &incident->subject;
	AUTO(store) *locked = NULL;
	struct task *tasks = NULL;
	size_t count = 0;

	/* A connection without the key, which a damaged row elsewhere cannot stop. */
	TRY(store_connect(&locked, err));
	TRY(task_list_unverified(locked, incident->arena, &tasks, &count, err));
	count = select_tasks(tasks, count, subject, guess_entry_id(tasks, count, subject));
	for (size_t i = 0; i < count; i++) {
		if (!task_is_dead(&tasks[i], 0))
			strings_add(incident->arena, &incident->killed_early, tasks[i].id);
		task_kill(&tasks[i]);
	}
	for (size_t i = 0; i < count; i++)
		task_is_dead(&tasks[i], clock_monotonic() + SECOND);
	return 0;
}

/* Under the write lock, so no task can start, or get a broker, between this and the commit. */
static int stop_running(struct incident *incident, const char *entry_id, struct error *err)
{
	struct task *tasks = NULL;
	size_t count = 0;

	TRY(task_list(incident->store, NULL, true, incident->arena, &tasks, &count, err));
	count = select_tasks(tasks, count, &incident->subject, entry_id);
	for (size_t i = 0; i < count; i++)
		if (tasks[i].local)
			task_kill(&tasks[i]);
	for (size_t i = 0; i < count; i++) {
		if (!tasks[i].revoked)
			TRY(task_revoke(incident->store, tasks[i].id, err));
		*ARENA_PUSH(incident->arena, incident->tasks, incident->task_count) =
			(struct covered_task){tasks[i], FATE_UNCONFIRMED};
	}
	return 0;
}

/* A compromise is older than its discovery, so tasks that have ended count too. */
static int cover_ended(struct incident *incident, const char *agent, const char *entry_id,
		       struct error *err)
{
	struct task *tasks = NULL;
	size_t count = 0;

	TRY(task_list(incident->store, agent, false, incident->arena, &tasks, &count, err));
	count = select_tasks(tasks, count, &incident->subject, entry_id);
	for (size_t i = 0; i < count; i++) {
		bool killed = strings_contain(&incident->killed_early, tasks[i].id);
		if (tasks[i].ended && (killed || !entry_id))
			*ARENA_PUSH(incident->arena, incident->tasks, incident->task_count) =
				(struct covered_task){tasks[i],
						      killed ? FATE_KILLED : FATE_ENDED_BEFORE};
	}
	return 0;
}

static void cover_grant(struct incident *incident, const char *agent, const struct grant *grant)
{
	size_t at = 0;

	while (at < incident->secret_count &&
	       !equal(incident->secrets[at].entry_id, grant->entry_id))
		at++;
	if (at == incident->secret_count)
		*ARENA_PUSH(incident->arena, incident->secrets, incident->secret_count) =
			(struct covered_secret){agent, grant->name, grant->entry_id};
	if (grant->raw)
		incident->secrets[at].raw_version =
			MAX(incident->secrets[at].raw_version, grant->version);
}

/* Returns 1 if that agent holds the secret. */
static int find_held(struct incident *incident, const char *agent, struct covered_secret *secret,
		     struct entry *out, struct error *err)
{
	int result = entry_get(incident->store, agent, secret->name, incident->arena, out, err);

	if (result < 0 || !equal(out->id, secret->entry_id))
		return result < 0 && result != -ENOENT ? result : 0;
	secret->agent = agent;
	return 1;
}

/* Returns 1 if anybody holds it: it may live on with an agent that it was shared with. */
static int find_entry(struct incident *incident, struct covered_secret *secret, struct entry *out,
		      struct error *err)
{
	struct agent *agents = NULL;
	size_t count = 0;
	int found = find_held(incident, secret->agent, secret, out, err);

	if (found == 0)
		TRY(agent_list(incident->store, incident->arena, &agents, &count, err));
	for (size_t i = 0; i < count && found == 0; i++)
		found = find_held(incident, agents[i].name, secret, out, err);
	return found;
}

static int withhold_if_exposed(struct incident *incident, struct covered_secret *secret,
			       struct error *err)
{
	struct entry entry;

	if (!secret->raw_version)
		return 0;
	int found = find_entry(incident, secret, &entry, err);
	TRY(found);
	bool current = found && entry.delivered_raw && entry.first_version <= secret->raw_version;
	secret->exposure = current ? EXPOSURE_RAW : EXPOSURE_SUPERSEDED;
	/* Marked apart from the current value, which the owner may decide to keep. */
	int64_t earlier =
		secret->raw_version - (current && entry.first_version == secret->raw_version);
	if (earlier)
		TRY(entry_mark_exposed(incident->store, secret->entry_id, earlier, err));
	if (!current || entry.withheld)
		return 0;
	return entry_withhold(incident->store, secret->agent, secret->name, true, err);
}

static int withhold_exposed(struct incident *incident, struct error *err)
{
	for (size_t i = 0; i < incident->task_count; i++) {
		const struct task *task = &incident->tasks[i].task;
		for (size_t j = 0; j < task->grant_count; j++)
			cover_grant(incident, task->agent, &task->grants[j]);
	}
	for (size_t i = 0; i < incident->secret_count; i++)
		TRY(withhold_if_exposed(incident, &incident->secrets[i], err));
	return 0;
}

static int revoke_agent(struct incident *incident, struct error *err)
{
	TRY(stop_running(incident, NULL, err));
	TRY(agent_revoke(incident->store, incident->subject.agent, err));
	return cover_ended(incident, incident->subject.agent, NULL, err);
}

static int revoke_task(struct incident *incident, struct error *err)
{
	struct task task;

	TRY(task_get(incident->store, incident->subject.task, incident->arena, &task, err));
	TRY(stop_running(incident, NULL, err));
	if (task.ended)
		TRY(task_revoke(incident->store, task.id, err));
	return cover_ended(incident, task.agent, NULL, err);
}

static int revoke_secret(struct incident *incident, struct error *err)
{
	const struct subject *subject = &incident->subject;
	struct entry entry;

	TRY(entry_get(incident->store, subject->agent, subject->secret, incident->arena, &entry,
		      err));
	if (entry.binding.plain)
		return fail(err, EINVAL,
			    "%s is a plain setting, not a secret; use `vault remove %s`",
			    entry.name, entry.name);
	TRY(stop_running(incident, entry.id, err));
	TRY(entry_withhold(incident->store, subject->agent, entry.name, true, err));
	cover_grant(incident, subject->agent,
		    &(struct grant){entry.name, entry.id, entry.version, entry.delivered_raw});
	return incident->killed_early.count ? cover_ended(incident, NULL, entry.id, err) : 0;
}

static int revoke_subject(struct incident *incident, struct error *err)
{
	if (incident->subject.task)
		TRY(revoke_task(incident, err));
	else if (incident->subject.secret)
		TRY(revoke_secret(incident, err));
	else
		TRY(revoke_agent(incident, err));
	TRY(withhold_exposed(incident, err));
	return sql_notify(store_db(incident->store), err);
}

int incident_revoke(struct incident *incident, struct error *err)
{
	incident->tasks = NULL;
	incident->secrets = NULL;
	incident->task_count = incident->secret_count = 0;
	TRY(store_begin(incident->store, SQL_WRITE_SYNCED, err));
	return store_end(incident->store, revoke_subject(incident, err), err);
}

bool incident_condemns(const struct incident *incident, const struct covered_secret *secret)
{
	/* A revoked secret is the first that is covered. */
	return secret->exposure == EXPOSURE_RAW ||
	       (incident->subject.secret && secret == incident->secrets);
}

/* Another machine confirms by recording the task's end, which it does after the kill. */
static bool confirms(struct store *store, const char *id, int64_t deadline)
{
	for (;; usleep(20000)) {
		AUTO(arena) arena = {0};
		struct error ignored;
		struct task task;
		if (task_get(store, id, &arena, &task, &ignored) >= 0 && task.ended)
			return task.status != TASK_STATUS_UNKNOWN;
		if (clock_monotonic() >= deadline)
			return false;
	}
}

void incident_await(struct incident *incident)
{
	int64_t start = clock_monotonic();

	for (size_t i = 0; i < incident->task_count; i++) {
		struct covered_task *covered = &incident->tasks[i];
		if (covered->fate == FATE_UNCONFIRMED &&
		    (covered->task.local ? task_is_dead(&covered->task, start + LOCAL_PATIENCE)
					 : confirms(incident->store, covered->task.id,
						    start + REMOTE_PATIENCE)))
			covered->fate = FATE_KILLED;
	}
}
