#include <fcntl.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/io.h"
#include "base/text.h"
#include "injector/sandbox/trial.h"
#include "injector/task/task.h"
#include "vault/command.h"
#include "vault/listing.h"

/* Each script, run in a real sandbox, succeeds only if its layer is in force. */
static const struct {
	const char *layer, *promise, *script;
} probes[] = {
	{"namespaces", "the task has its own processes, and no privileges",
	 "[ $PPID = 1 ] && [ $(id -u) != 0 ] && grep -q '^CapBnd:.0*$' /proc/self/status"},
	{"files", "only the workspace and fresh directories are writable",
	 "touch probe /tmp/probe && rm probe && ! touch /probe && ! touch /etc/probe"},
	{"network", "there is no route out", "! grep -qv ^Iface /proc/net/route"},
	{"system calls", "a seccomp filter is in force",
	 "grep -q '^Seccomp:.2' /proc/self/status && grep -q '^NoNewPrivs:.1' /proc/self/status"},
};

static const struct column columns[] = {
	{"LAYER", "layer"}, {"STATE", "state"}, {"DETAIL", "detail"}, {NULL}};

static bool setting_is(const char *path, const char *value)
{
	AUTO(buffer) text = {0};
	struct error ignored;

	return read_file(path, 64, &text, &ignored) == 0 && equal(buffer_text(&text), value);
}

static const char *apparmor_fix(struct arena *arena)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);

	return arena_printf(
		arena,
		"AppArmor restricts user namespaces. Give vault a profile:\n\n"
		"sudo tee /etc/apparmor.d/vault <<'END'\nabi <abi/4.0>,\n"
		"profile vault \"%s{,-subtask}\" flags=(unconfined) {\n  userns,\n}\nEND\n"
		"sudo apparmor_parser -r /etc/apparmor.d/vault",
		self ? self : "");
}

static const char *likely_fix(struct arena *arena, const char *release)
{
	if (strstr(release, "Microsoft"))
		return "This is WSL 1, which has no namespaces. In Windows, run:\n\n"
		       "wsl --set-version DISTRIBUTION 2";
	if (strverscmp(release, "5.15") < 0)
		return strstr(release, "microsoft")
			       ? "The kernel is too old. In Windows, run:\n\nwsl --update"
			       : "The kernel is too old: vault needs Linux 5.15 or later.";
	if (setting_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n"))
		return apparmor_fix(arena);
	if (setting_is("/proc/sys/kernel/unprivileged_userns_clone", "0\n"))
		return "User namespaces are off. Run:\n\nsudo sysctl "
		       "kernel.unprivileged_userns_clone=1";
	if (setting_is("/proc/sys/user/max_user_namespaces", "0\n"))
		return "User namespaces are off. Run:\n\nsudo sysctl "
		       "user.max_user_namespaces=16384";
	return "In a container, run vault as an ordinary user, and start the container with:\n\n"
	       "--security-opt seccomp=unconfined --security-opt apparmor=unconfined \\\n"
	       "--security-opt systempaths=unconfined";
}

static json_t *add_row(json_t *rows, const char *layer, bool sound, const char *detail)
{
	json_t *row = json_pack("{s:s, s:s, s:o}", "layer", layer, "state", sound ? "ok" : "failed",
				"detail", json_text(detail));

	json_array_append_new(rows, row);
	return row;
}

/* Stops at the first failure, which the later layers would only repeat. Returns its row. */
static json_t *check_layers(json_t *rows)
{
	struct error cause;

	for (size_t i = 0; i < COUNT_OF(probes); i++) {
		const int status = sandbox_trial(probes[i].script, &cause);
		if (status < 0)
			return add_row(rows, "sandbox", false, cause.message);
		if (status > 0)
			return add_row(rows, probes[i].layer, false,
				       "the sandbox started, but its check failed");
		add_row(rows, probes[i].layer, true, probes[i].promise);
	}
	return NULL;
}

/* This takes in the store, Landlock for the broker, and the working directory. */
static bool check_task(const struct invocation *call, json_t *rows)
{
	AUTO_FD null = open("/dev/null", O_RDWR | O_CLOEXEC);
	const struct task_request request = {.agent = call->agent,
					     .argv = strings_split(call->arena, "true", " "),
					     .environment = (const char *const *)environ,
					     .streams = {null, null, null}};
	json_auto_t *report = NULL;
	struct error cause = {.message = "`vault exec -- true` fails here; run it to see why"};
	const bool sound = task_run(&request, &report, &cause) == 0 && report_status(report) == 0;
	AUTO_FREE char *detail =
		text_with_command_name(sound ? "`vault exec -- true` works here" : cause.message);

	add_row(rows, "task", sound, detail);
	return sound;
}

static int run(const struct invocation *call, struct error *err)
{
	json_auto_t *rows = json_array();
	struct utsname system;

	if (uname(&system) < 0)
		return fail(err, errno, "cannot ask the kernel for its version: %m");
	add_row(rows, "kernel", strverscmp(system.release, "5.15") >= 0, system.release);
	json_t *failed = check_layers(rows);
	const char *fix = failed ? likely_fix(call->arena, system.release) : NULL;
	if (failed)
		json_object_set_new(failed, "fix", json_text(fix));
	const bool sound = !failed && check_task(call, rows);
	listing_print(rows, columns, call->json, "");
	if (fix && !call->json)
		printf("\n%s\n", fix);
	return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command command_doctor = {
	.name = "doctor",
	.summary = "Try each layer of the sandbox, and say how to fix one that fails",
	.example = "vault doctor",
	.takes_agent = true,
	.takes_json = true,
	.run = run,
};
