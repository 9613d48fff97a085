#include "injector/issuers/account.h"

#include "base/io.h"
#include "base/process.h"
#include "injector/issuers/shell.h"
#include "keystore/agents.h"
#include "keystore/custody/capture.h"
#include "keystore/terms/providers.h"

/* A task's supervisor does nothing else meanwhile. */
#define TASK_STEP_TIMEOUT MINUTE
#define STEP_TIMEOUT (5 * MINUTE)
enum { ANSWER_MAX = 1 << 20, LABEL_DIGITS = 8 };

/* Returns 1 if it is there. */
static int find_admin(struct account *account, const char *name, struct error *err)
{
	const char *agents[] = {account->agent, DEFAULT_AGENT};

	TRY(entry_check_name(name, err));
	for (size_t i = 0; i < COUNT_OF(agents); i++) {
		int result = entry_get(account->store, agents[i], name, account->arena,
				       &account->admin, err);
		if (result == -ENOENT)
			continue;
		TRY(result);
		if (!account->admin.binding.admin)
			return fail(err, EPERM,
				    "a task could be given %s; store it again with `vault set %s "
				    "--admin`",
				    name, name);
		if (account->admin.withheld)
			return fail(err, EPERM, "%s was revoked; `vault rotate` it first", name);
		account->admin_agent = agents[i];
		return 1;
	}
	return 0;
}

int account_open(struct account *account, struct error *err)
{
	const struct provider *provider = provider_named(account->issuer);
	const char *named = account->binding->admin_key;
	const char *usual = provider && provider->admin_variables ? provider->admin_variables : "";
	struct strings names = strings_split(account->arena, named ?: usual, ",");

	FOR_EACH_STRING (name, &names) {
		int found = find_admin(account, name, err);
		if (found != 0)
			return found < 0 ? found : 0;
	}
	if (named)
		return fail(err, ENOKEY,
			    "its administrative key is not stored; `vault set %s --admin`", named);
	/* AWS keys can rotate themselves, and GitHub revokes a token for whoever has it. */
	if (!account->binding->mint && (!names.count || provider == provider_named("GitHub")))
		return 0;
	if (!names.count)
		return fail(err, ENOKEY, "it needs --admin-key NAME, a secret stored with --admin");
	return fail(err, ENOKEY, "it needs an administrative key; `vault set %s` stores one",
		    names.items[0]);
}

static int add_admin(const struct account *account, json_t *request, struct error *err)
{
	const struct shell_command command = {.text = account->admin.binding.from_command,
					      .stored = true,
					      .untrusted = account->untrusted,
					      .quiet = account->task,
					      .timeout = MINUTE};
	AUTO(secret) *value = NULL;
	int64_t version = 0;

	TRY(command.text ? shell_value(account->store, &command, &value, err)
			 : entry_value(account->store, account->admin_agent, account->admin.name,
				       &value, &version, err));
	json_object_set_new(request, "admin", json_text((const char *)value->bytes));
	return 0;
}

static int run_helper(const struct account *account, const char *step, json_t *request,
		      json_t **answer, struct error *err)
{
	const char *argv[] = {NULL, NULL};
	AUTO(buffer) input = {0};
	AUTO(buffer) output = {0};

	json_object_set_new(request, "issuer", json_text(account->issuer));
	json_object_set_new(request, "step", json_string(step));
	json_object_set_new(request, "params", json_strings(&account->binding->params));
	json_append(&input, request);
	AUTO_FD job = sealed_memfd("job", input.bytes, input.len, err);
	TRY(job);
	TRY(helper_path("vault-issuer", account->arena, &argv[0], err));
	const struct capture capture = {
		.what = "the provider",
		.argv = argv,
		.environment = (const char *const *)environ,
		.directory = "/",
		.fds = (const int[]){job, -1, STDERR_FILENO},
		.fd_count = 3,
		.timeout = account->task ? TASK_STEP_TIMEOUT : STEP_TIMEOUT,
		.limit = ANSWER_MAX,
	};
	int status = capture_output(&capture, &output, err);
	TRY(status);
	if (status != 0 || json_parse(output.bytes, output.len, answer, err) < 0)
		return fail(err, EPROTO, "vault-issuer ended with status %d; try again", status);
	if (json_text_at(*answer, "error"))
		return fail(err, (int)json_integer_value(json_object_get(*answer, "code")), "%s",
			    json_text_at(*answer, "error"));
	return 0;
}

static int record_step(const struct account *account, const char *step, struct error *err)
{
	const struct audit_event event = {
		.kind = "provider.call",
		.agent = account->agent,
		.task = account->task,
		.secret = account->name,
		.detail = json_pack("{s:s, s:s, s:s*}", "provider", account->issuer, "step", step,
				    "admin_key", account->admin_agent ? account->admin.name : NULL),
	};

	return store_record(account->store, &event, err);
}

int account_step(struct account *account, const char *step, json_t *job, json_t **answer,
		 struct error *err)
{
	json_auto_t *request = job ? json_copy(job) : json_object();
	json_auto_t *unwanted = NULL;

	TRY(record_step(account, step, err));
	if (account->admin_agent)
		TRY(add_admin(account, request, err));
	return run_helper(account, step, request, answer ? answer : &unwanted, err);
}

int account_check(const struct account *account, const char *question, struct error *err)
{
	json_auto_t *request = json_object(), *answer = NULL;
	return run_helper(account, question, request, &answer, err);
}

const char *account_new_label(const struct account *account)
{
	char digits[LABEL_DIGITS + 1];

	random_hex(digits, sizeof digits);
	return arena_printf(account->arena, "vault-%.32s-%s", account->task ?: account->name,
			    digits);
}
