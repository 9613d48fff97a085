/* From a request and the store to the plans that the broker and the sandbox carry out. */
#include "injector/task/supervisor.h"

#include <sodium.h>
#include <sys/param.h>

#include "base/io.h"
#include "keystore/agents.h"
#include "keystore/custody/unlock.h"
#include "keystore/notes.h"

#define AUTHORITY_NOTE "authority"

/* Each agent's certificate authority is made when its first task needs it. */
static int create_authority(struct store *store, const char *agent, struct secret **out,
			    struct error *err)
{
	AUTO(secret) *authority = NULL;

	TRY(broker_make_authority(agent, &authority, err));
	TRY(note_put(store, agent, AUTHORITY_NOTE, authority->bytes, authority->len, err));
	*out = TAKE(authority);
	return 0;
}

static int read_store(struct supervisor *supervisor, struct error *err)
{
	const struct task_request *request = supervisor->request;
	struct store *store = supervisor->store;
	struct agent agent;

	TRY(agent_get(store, request->agent ? request->agent : DEFAULT_AGENT, &supervisor->arena,
		      &agent, err));
	supervisor->task.agent = agent.name;

	const struct delegation *parent = supervisor->parent;
	const struct bounds bounds = {agent.name, &agent.policy, parent ? &parent->policy : NULL};
	if (parent)
		TRY(delegation_check_tree(store, parent, err));
	TRY(plan_options(request, &bounds, &supervisor->arena, &supervisor->options, err));
	TRY(issue_secrets(store, request, &bounds, &supervisor->options, &supervisor->issued, err));
	if (parent)
		TRY(delegation_check_grants(store, parent, supervisor->issued.grants,
					    supervisor->issued.count, err));
	return note_get(store, agent.name, AUTHORITY_NOTE, &supervisor->authority, err);
}

static void describe_task(struct supervisor *supervisor)
{
	const struct policy *options = &supervisor->options;
	struct task *task = &supervisor->task;

	random_hex(supervisor->id, sizeof supervisor->id);
	task->id = supervisor->id;
	task->program = supervisor->parent ? supervisor->parent->program
					   : issued_mask(&supervisor->issued, &supervisor->arena,
							 supervisor->request->argv.items[0]);
	strings_add(&supervisor->arena, &task->writable, task->workspace);
	FOR_EACH_STRING (path, &options->write)
		strings_add(&supervisor->arena, &task->writable, path);
	task->readable = options->read;
	task->grants = supervisor->issued.grants;
	task->grant_count = supervisor->issued.count;
	task->cap = options->cap.value;
	task->max_requests = options->max_requests;
	if (options->ttl.set)
		task->expires =
			amount_of(sql_now(store_db(supervisor->store)) + options->ttl.value);
	if (!supervisor->parent)
		return;
	task->parent = supervisor->parent->task;
	if (supervisor->parent->expires.set)
		task->expires.value = MIN(task->expires.value, supervisor->parent->expires.value);
}

static int plan_broker(struct supervisor *supervisor, struct error *err)
{
	if (!supervisor->authority)
		TRY(create_authority(supervisor->store, supervisor->task.agent,
				     &supervisor->authority, err));
	supervisor->broker_plan = (struct broker_plan){
		.task = supervisor->id,
		.agent = supervisor->task.agent,
		.policy = &supervisor->options,
		.credentials = supervisor->issued.credentials,
		.credential_count = supervisor->issued.count,
		.authority = supervisor->authority,
	};
	return broker_plan_network(&supervisor->broker_plan, &supervisor->arena,
				   &supervisor->network, err);
}

static int keep_home(struct supervisor *supervisor, const char **out, struct error *err)
{
	const char *workspace = supervisor->task.workspace, *homes = NULL;
	unsigned char hash[crypto_generichash_BYTES_MIN];
	char name[2 * sizeof hash + 1];

	TRY(agent_homes(supervisor->task.agent, &supervisor->arena, &homes, err));
	crypto_generichash(hash, sizeof hash, (const unsigned char *)workspace, strlen(workspace),
			   NULL, 0);
	*out = arena_printf(&supervisor->arena, "%s/%s", homes,
			    sodium_bin2hex(name, sizeof name, hash, sizeof hash));
	return make_directories(*out, 0700, err);
}

static int plan_ssh(struct supervisor *supervisor, const char *store_path, struct error *err)
{
	struct sandbox_plan *plan = &supervisor->sandbox_plan;
	struct arena *arena = &supervisor->arena;

	TRY(ssh_plan(supervisor->issued.credentials, supervisor->issued.count,
		     arena_printf(arena, "%s/ssh", store_path), &supervisor->ssh, err));
	if (!supervisor->ssh)
		return 0;
	const struct broker_network *needs = ssh_network(supervisor->ssh);
	ARENA_EXTEND(arena, plan->files, plan->file_count, needs->files, needs->file_count);
	ARENA_EXTEND(arena, plan->listeners, plan->listener_count, needs->listeners,
		     needs->listener_count);
	return 0;
}

static int plan_sandbox(struct supervisor *supervisor, struct error *err)
{
	struct sandbox_plan *plan = &supervisor->sandbox_plan;
	const struct broker_network *network = &supervisor->network;
	const struct preset_setup *preset = &supervisor->preset;
	struct arena *arena = &supervisor->arena;
	const char *store_path = NULL;

	TRY(store_directory(arena, &store_path, err));
	*plan = (struct sandbox_plan){
		.policy = &supervisor->options,
		.workspace = supervisor->task.workspace,
		.program = supervisor->request->argv.items[0],
		.state = arena_printf(arena, "%s/sandbox", store_path),
		.home_files = preset->home_files,
		.home_file_count = preset->home_file_count,
	};
	ARENA_EXTEND(arena, plan->files, plan->file_count, network->files, network->file_count);
	ARENA_EXTEND(arena, plan->files, plan->file_count, preset->files, preset->file_count);
	ARENA_EXTEND(arena, plan->listeners, plan->listener_count, network->listeners,
		     network->listener_count);
	TRY(plan_ssh(supervisor, store_path, err));
	ARENA_EXTEND(arena, plan->listeners, plan->listener_count, &control_listener, 1);
	if (supervisor->parent)
		plan->parent_view = supervisor->parent->view;
	else
		TRY(sandbox_check_workspace(plan->workspace, plan->policy, err));
	TRY(make_directories(plan->state, 0700, err));
	if (equal(supervisor->options.home, "agent"))
		TRY(keep_home(supervisor, &plan->kept_home, err));
	return unlock_private_paths(supervisor->store, arena, &plan->hidden, err);
}

/* In rising order of precedence. */
static int plan_delivery(struct supervisor *supervisor, struct error *err)
{
	struct delivery *delivery = &supervisor->delivery;

	delivery_set_all(delivery, &supervisor->preset.environment);
	delivery_keep(delivery, supervisor->request->environment, &supervisor->options.keep_env);
	delivery_set_all(delivery, &supervisor->issued.settings);
	delivery_set_all(delivery, &supervisor->network.environment);
	if (supervisor->ssh)
		delivery_set_all(delivery, &ssh_network(supervisor->ssh)->environment);
	delivery_set(delivery, "VAULT_TASK", supervisor->id);
	return issued_deliver(&supervisor->issued, &supervisor->request->argv, delivery, err);
}

/* A sub-task's refusal is recorded by its parent's supervisor, which counts floods of them. */
static int record_if_refused(struct supervisor *supervisor, int result, const struct error *cause)
{
	struct error ignored;

	if (result == -EPERM && !supervisor->parent)
		store_record(supervisor->store,
			     &(struct audit_event){
				     .kind = "task.refused",
				     .agent = supervisor->task.agent,
				     .detail = json_pack("{ss so}", "reason", "policy", "asked",
							 json_text(cause->message)),
			     },
			     &ignored);
	return result;
}

int supervisor_prepare(struct supervisor *supervisor, struct error *err)
{
	TRY(store_begin(supervisor->store, SQL_READ, err));
	TRY(record_if_refused(supervisor,
			      store_end(supervisor->store, read_store(supervisor, err), err), err));
	describe_task(supervisor);
	supervisor->preset = preset_set_up(supervisor->request->argv.items, &supervisor->options,
					   supervisor->task.workspace, &supervisor->arena);
	TRY(plan_broker(supervisor, err));
	TRY(plan_sandbox(supervisor, err));
	return plan_delivery(supervisor, err);
}
