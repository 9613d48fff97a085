/*
 * vault-issuer takes one step with one provider: a JSON job on standard input, a JSON answer on
 * standard output. It is a program of its own so that the command loads no TLS library, and so
 * that what reads a provider's replies holds no key of the store.
 */
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "base/io.h"
#include "base/secret.h"
#include "base/units.h"
#include "injector/issuers/helper/https.h"

#define USUAL_WAIT "60s"
enum { JOB_MAX = 1 << 20 };

static const struct issuer *const issuers[] = {
	&anthropic_issuer, &aws_issuer,    &github_issuer,
	&oauth_issuer,     &openai_issuer, &openrouter_issuer,
};

/* A misspelt parameter would otherwise give a key more rights than were meant. */
static int check_params(struct job *job, const struct issuer_params *known, struct error *err)
{
	struct strings required = strings_split(job->arena, known->required ?: "", " ");
	struct strings all = strings_split(job->arena, known->optional ?: "", " ");

	FOR_EACH_STRING (name, &required) {
		if (!job_param(job, name, NULL))
			return fail(err, EINVAL, "it needs --param %s=...; see docs/rotation.md",
				    name);
		strings_add(job->arena, &all, name);
	}
	FOR_EACH_STRING (param, &job->params)
		if (!strings_contain(&all, arena_copy(job->arena, param, strcspn(param, "="))))
			return fail(err, EINVAL, "a --param is unknown; this provider takes: %s",
				    all.count ? strings_join(job->arena, &all, ", ") : "none");
	return 0;
}

/* A new key may take seconds to reach all of the provider's servers. */
static int wait_until_it_works(const struct issuer *issuer, struct job *job, struct error *err)
{
	int64_t wait = 0;

	if (parse_duration(job_param(job, "wait", USUAL_WAIT), &wait, err) < 0)
		return fail_within(err, "--param wait");
	int64_t deadline = clock_monotonic() + wait;
	for (int64_t pause = SECOND / 10;; pause = MIN(2 * pause, 2 * SECOND)) {
		int result = issuer->check(job, err);
		if (result != -EACCES || clock_monotonic() >= deadline)
			return result;
		pause_for(pause);
	}
}

static int take_step(const struct issuer *issuer, const char *name, struct job *job,
		     struct error *err)
{
	const struct {
		const char *name;
		step_function *function;
	} steps[] = {
		{"find", issuer->find},       {"prepare", issuer->prepare},
		{"create", issuer->create},   {"revoke", issuer->revoke},
		{"discard", issuer->discard}, {"mint", issuer->mint},
		{"release", issuer->release},
	};

	if (equal(name, "can-mint"))
		return check_params(job, &issuer->minted_params, err);
	if (equal(name, "can-rotate") && issuer->create)
		return check_params(job, &issuer->stored_params, err);
	if (equal(name, "prepare") && !issuer->prepare)
		return 0;
	if (equal(name, "check") && issuer->check)
		return wait_until_it_works(issuer, job, err);
	for (size_t i = 0; i < COUNT_OF(steps); i++)
		if (equal(steps[i].name, name) && steps[i].function)
			return steps[i].function(job, err);
	return fail(err, ENOTSUP, "%s has no API for this", issuer->name);
}

static int serve(json_t *answer, struct error *err)
{
	AUTO(arena) arena = {0};
	AUTO(buffer) input = {0};
	json_auto_t *request = NULL, *kept = json_array();
	json_t *param = NULL;
	size_t index = 0;

	if (read_all(STDIN_FILENO, JOB_MAX, &input) < 0)
		return fail(err, EINVAL, "cannot read the job");
	TRY(json_parse(input.bytes, input.len, &request, err));
	struct job job = {
		.arena = &arena,
		.kept = kept,
		.admin = json_text_at(request, "admin") ?: "",
		.value = json_text_at(request, "value") ?: "",
		.current = json_text_at(request, "current") ?: "",
		.handle = json_object_get(request, "handle"),
		.label = json_text_at(request, "label") ?: "",
		.started = json_integer_value(json_object_get(request, "started")),
		.cap = json_integer_value(json_object_get(request, "cap")),
		.answer = answer,
	};
	json_array_foreach (json_object_get(request, "params"), index, param)
		strings_add(&arena, &job.params, json_string_value(param) ?: "");
	const char *name = json_text_at(request, "issuer") ?: "";
	for (size_t i = 0; i < COUNT_OF(issuers); i++)
		if (strcasecmp(issuers[i]->name, name) == 0)
			return take_step(issuers[i], json_text_at(request, "step") ?: "", &job,
					 err);
	return fail(err, ENOTSUP, "vault knows no API of %s for this", name);
}

int main(void)
{
	AUTO(buffer) output = {0};
	struct error err;

	/* It ends with vault, and not before: a reply may hold the only copy of a credential. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGINT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	bool is_orphan = poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, 0) > 0;
	if (is_orphan || secret_protect_process(&err) < 0)
		return EXIT_FAILURE;
	json_setup();
	json_auto_t *answer = json_object();
	if (serve(answer, &err) < 0) {
		json_object_set_new(answer, "error", json_text(err.message));
		json_object_set_new(answer, "code", json_integer(err.code));
	}
	json_append(&output, answer);
	return write_all(STDOUT_FILENO, output.bytes, output.len) < 0;
}
