#include "injector/sandbox/sandbox.h"

#include <limits.h>
#include <linux/openat2.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/io.h"
#include "injector/sandbox/guard.h"
#include "injector/sandbox/paths.h"
#include "injector/sandbox/publish.h"
#include "injector/sandbox/state.h"

/* Room in the tmpfs for what vault itself puts there. */
enum { OWN_FILES_SIZE = 4 * 1024 * 1024 };

int sandbox_spawn(struct sandbox **out, struct error *err)
{
	AUTO(sandbox) *sandbox = xzalloc(sizeof *sandbox);
	const char *helper = NULL;

	sandbox->init = (struct launched){.pidfd = -1, .channel = -1};
	TRY(helper_path(HELPER_NAME, &sandbox->arena, &helper, err));
	TRY(launch_helper(helper, &sandbox->init, err));
	*out = TAKE(sandbox);
	return 0;
}

static void put_blueprint(struct buffer *out, const struct view *view)
{
	const struct sandbox_plan *plan = view->plan;
	const int64_t half_of_memory = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2;

	wire_put_number(out, amount_or(plan->policy->allow_userns, false));
	wire_put_number(out, amount_or(plan->policy->pids, DEFAULT_PIDS));
	wire_put_number(out, amount_or(plan->policy->memory, half_of_memory) + OWN_FILES_SIZE);
	wire_put_text(out, plan->workspace);
	layout_put(out, &view->layout);
	wire_put_number(out, (int64_t)plan->listener_count);
	for (size_t i = 0; i < plan->listener_count; i++) {
		wire_put_number(out, plan->listeners[i].type);
		wire_put_text(out, plan->listeners[i].address);
		wire_put_number(out, plan->listeners[i].port);
	}
}

/* Takes the descriptor, or passes on the failure that came in its place. */
static int attach_owned(struct message *order, int fd, struct error *err)
{
	AUTO_FD owned = fd;

	TRY(fd);
	TRY(message_attach(order, fd, err));
	owned = -1;
	return 0;
}

static int attach_for_task(struct message *order, int fd, struct error *err)
{
	TRY(hand_to_task(fd, err));
	const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return attach_owned(
		order, copy < 0 ? fail(err, errno, "cannot copy a descriptor: %m") : copy, err);
}

/* If pid 1 has given up already, its reason is waiting and is the better one. */
static int send_blueprint(struct sandbox *sandbox, struct error *err)
{
	AUTO(message) order = {.type = ORDER_BUILD};
	AUTO(buffer) document = {0};

	put_blueprint(&document, &sandbox->view);
	TRY(attach_owned(&order, sealed_memfd("plan", document.bytes, document.len, err), err));
	for (int i = 0; i < 3; i++)
		TRY(attach_for_task(&order, sandbox->view.plan->stdio[i], err));
	FOR_EACH_MOUNT (mount, &sandbox->view.layout)
		if (mount->as_owner)
			TRY(attach_owned(&order, tree_as_owner(mount, err), err));
	const int result = message_send(sandbox->init.channel, &order, err);
	return result == -EPIPE || result == -ECONNRESET ? sandbox_ready(sandbox, err) : result;
}

int sandbox_build(struct sandbox *sandbox, const struct sandbox_plan *plan, struct error *err)
{
	TRY(view_plan(&sandbox->view, plan, &sandbox->arena, err));
	TRY(guard_open(&sandbox->view, &sandbox->guard, err));
	TRY(view_finish(&sandbox->view, err));
	TRY(publisher_open(&plan->policy->publish, &sandbox->arena, &sandbox->publisher, err));
	TRY(send_blueprint(sandbox, err));
	return process_identify(sandbox->init.pid, &sandbox->init_id, err);
}

int sandbox_ready(struct sandbox *sandbox, struct error *err)
{
	struct message *report = &sandbox->ready;
	int result = message_receive(sandbox->init.channel, report, err);

	/* A peer that ends with our order unread resets the channel once, ahead of its last words.
	 */
	if (result == -EPIPE)
		result = message_receive(sandbox->init.channel, report, err);
	if (result < 0)
		return fail_within(err, "the sandbox did not start");
	if (report->type == REPORT_FAILED)
		return fail(err, (int)report->value, "%s%s", report->text,
			    strchr(report->text, ';') ? "" : "; run `vault doctor`");
	if (report->type != REPORT_READY ||
	    report->descriptors.count != 1 + sandbox->view.plan->listener_count)
		return fail(err, EPROTO, "the sandbox sent an unexpected message");
	return 0;
}

struct process_id sandbox_init_process(const struct sandbox *sandbox)
{
	return sandbox->init_id;
}

const int *sandbox_listener_fds(const struct sandbox *sandbox)
{
	return sandbox->ready.descriptors.fds + 1;
}

static bool sets_variable(const struct strings *environment, const char *assignment)
{
	const size_t len = strcspn(assignment, "=") + 1;

	FOR_EACH_STRING (other, environment)
		if (strncmp(other, assignment, len) == 0)
			return true;
	return false;
}

static void put_command(struct buffer *out, const struct view *view,
			const struct sandbox_command *command)
{
	AUTO(arena) arena = {0};
	struct strings argv = {0}, environment = {0}, memfds = {0};

	for (const char *const *word = command->argv; *word; word++)
		strings_add(&arena, &argv, *word);
	FOR_EACH_STRING (assignment, &view->environment)
		if (!sets_variable(command->environment, assignment))
			strings_add(&arena, &environment, assignment);
	FOR_EACH_STRING (assignment, command->environment)
		strings_add(&arena, &environment, assignment);
	for (size_t i = 0; i < command->memfd_count; i++)
		strings_add(&arena, &memfds, command->memfds[i].name);
	wire_put_strings(out, &argv);
	wire_put_strings(out, &environment);
	wire_put_strings(out, &memfds);
}

int sandbox_run(struct sandbox *sandbox, const struct sandbox_command *command,
		struct event_base *events, const struct sandbox_handlers *handlers,
		struct error *err)
{
	AUTO(message) order = {.type = ORDER_RUN};
	AUTO(buffer) document = {0};

	put_command(&document, &sandbox->view, command);
	TRY(attach_owned(&order, sealed_memfd("command", document.bytes, document.len, err), err));
	for (size_t i = 0; i < command->memfd_count; i++)
		TRY(attach_for_task(&order, command->memfds[i].fd, err));
	sandbox->handlers = *handlers;
	sandbox->program = arena_strdup(&sandbox->arena, command->argv[0]);
	TRY(watch_start(sandbox, events, err));
	/* A sandbox that was killed meanwhile ends as it would have a moment later. */
	const int result = message_send(sandbox->init.channel, &order, err);
	return result == -EPIPE ? 0 : result;
}

int sandbox_resolve(const struct sandbox *sandbox, const char *path, bool writing,
		    struct arena *arena, const char **out, struct error *err)
{
	const unsigned as_the_task = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS;
	char real[PATH_MAX];
	int tries = 100, fd;

	/* A rename anywhere on the machine can make the kernel ask for another try. */
	do
		fd = open_resolving(sandbox_root(sandbox), path, O_PATH, as_the_task);
	while (fd < 0 && errno == EAGAIN && --tries > 0);
	AUTO_FD found = fd;
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", found);
	const ssize_t len = found < 0 ? -1 : readlink(link, real, sizeof real - 1);
	if (len < 0)
		return fail(err, EPERM, "the parent task cannot reach %s: %m", path);
	real[len] = '\0';

	const enum access access = layout_access(&sandbox->view.layout, real);
	if (access == ACCESS_NONE || path_is_within(real, "/proc"))
		return fail(
			err, EPERM,
			"%s is hidden, or is the parent task's own; use a path in its workspace",
			path);
	if (!task_can_reach(sandbox_root(sandbox), real))
		return fail(err, EPERM, "the parent task cannot reach %s", path);
	if (writing && access != ACCESS_WRITE)
		return fail(err, EPERM, "the parent task cannot write %s", path);
	*out = arena_strdup(arena, real);
	return 0;
}

struct strings sandbox_view(const struct sandbox *sandbox, struct arena *arena)
{
	return layout_describe(&sandbox->view.layout, arena);
}

void sandbox_signal(struct sandbox *sandbox, int number, bool whole_job)
{
	struct error ignored;

	message_send_value(sandbox->init.channel, whole_job ? ORDER_SIGNAL_JOB : ORDER_SIGNAL,
			   number, &ignored);
}

void sandbox_kill(struct sandbox *sandbox)
{
	watch_end(sandbox, "killed", 128 + SIGKILL, NULL);
}

void sandbox_drain(struct sandbox *sandbox, int64_t timeout)
{
	publisher_drain(sandbox->publisher, timeout);
}

void sandbox_free(struct sandbox *sandbox)
{
	if (!sandbox)
		return;
	watch_stop(sandbox);
	if (sandbox->init.pidfd >= 0) {
		sandbox_kill(sandbox);
		process_ended(sandbox->init.pidfd, -1);
		waitid(P_PIDFD, (id_t)sandbox->init.pidfd, &(siginfo_t){0}, WEXITED);
	}
	guard_free(sandbox->guard);
	publisher_free(sandbox->publisher);
	fd_close(&sandbox->init.pidfd);
	fd_close(&sandbox->init.channel);
	message_cleanup(&sandbox->ready);
	arena_cleanup(&sandbox->arena);
	free(sandbox);
}
