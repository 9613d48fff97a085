/* vault-sandbox: starts as pid 1 of new user and pid namespaces, and builds the rest around it. */
#include <sched.h>

#include "base/io.h"
#include "injector/sandbox/helper/helper.h"
#include "injector/sandbox/helper/mounts.h"
#include "injector/sandbox/paths.h"

enum { DOCUMENT_MAX = 64 * 1024 * 1024, EXIT_SANDBOX_FAILED = 125 };

int read_document(int fd, struct buffer *out, struct error *err)
{
	struct stat status;

	if (fstat(fd, &status) == 0)
		buffer_reserve(out, (size_t)status.st_size + 8192);
	return read_all(fd, DOCUMENT_MAX, out) < 0 ? fail(err, EIO, "cannot read the task's plan")
						   : 0;
}

static int write_setting(const char *path, const char *text)
{
	AUTO_FD fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd < 0 || write_all(fd, text, strlen(text)) < 0 ? -1 : 0;
}

/* An ordinary caller stays who they are. The supervisor maps the user of a root caller's task. */
static int map_user(const char *uid, const char *gid, struct error *err)
{
	AUTO_FREE char *users = xasprintf("%s %s 1", uid, uid);
	AUTO_FREE char *groups = xasprintf("%s %s 1", gid, gid);

	if (write_setting("/proc/self/uid_map", users) < 0 ||
	    write_setting("/proc/self/setgroups", "deny") < 0 ||
	    write_setting("/proc/self/gid_map", groups) < 0)
		return fail_in_namespace(err, "map the user");
	return 0;
}

static int take_blueprint(struct message *order, const struct buffer *document,
			  struct blueprint *out, struct error *err)
{
	struct wire in = wire_of(document->bytes, document->len);

	out->allow_userns = wire_number(&in);
	out->pids = wire_number(&in);
	out->scratch_size = wire_number(&in);
	out->workspace = wire_text(&in);
	layout_take(&in, &out->layout);
	for (int64_t left = wire_number(&in); left > 0 && !in.malformed; left--) {
		struct listener *listener =
			ARENA_PUSH(out->layout.arena, out->listeners, out->listener_count);
		listener->type = (enum listener_type)wire_number(&in);
		listener->address = wire_text(&in);
		listener->port = (uint16_t)wire_number(&in);
	}
	if (!wire_ended(&in) || order->descriptors.count < 4)
		return fail(err, EPROTO, "the sandbox was given a malformed plan");
	memcpy(out->stdio, order->descriptors.fds + 1, sizeof out->stdio);
	out->owned_trees = order->descriptors.fds + 4;
	order->descriptors.count = 1;
	return 0;
}

/* Returns the secrets' directory. */
static int build(const struct blueprint *blueprint, struct error *err)
{
	AUTO_FREE int *trees = xreallocarray(NULL, blueprint->layout.count, sizeof *trees);
	AUTO(message) ready = {.type = REPORT_READY};

	TRY(open_sources(blueprint, trees, err));
	if (blueprint->root_caller)
		TRY(become_task_user(err));
	AUTO_FD secrets = enter_root(blueprint, trees, err);
	TRY(secrets);
	TRY(message_attach(&ready, open("/", O_PATH | O_CLOEXEC), err));
	for (size_t i = 0; i < blueprint->listener_count; i++) {
		const int listener = open_listener(&blueprint->listeners[i], err);
		TRY(listener);
		TRY(message_attach(&ready, listener, err));
	}
	TRY(seal_root(blueprint, err));
	TRY(confine(blueprint, err));
	TRY(message_send(HELPER_CHANNEL, &ready, err));
	return TAKE_FD(secrets);
}

static int be_init(const char *uid, const char *gid, struct error *err)
{
	AUTO(arena) arena = {0};
	AUTO(message) order = {0};
	AUTO(buffer) document = {0};
	struct blueprint blueprint = {.root_caller = equal(uid, "0"), .layout.arena = &arena};

	fcntl(HELPER_CHANNEL, F_SETFD, FD_CLOEXEC);
	if (!blueprint.root_caller)
		TRY(map_user(uid, gid, err));
	TRY(enter_namespaces(err));
	TRY(raise_loopback(err));
	TRY(message_receive(HELPER_CHANNEL, &order, err));
	TRY(read_document(order.descriptors.fds[0], &document, err));
	TRY(take_blueprint(&order, &document, &blueprint, err));
	AUTO_FD secrets = build(&blueprint, err);
	TRY(secrets);
	return serve(&blueprint, secrets, err);
}

/* Puts back a cover that fell off when the host replaced the file under it. Input is pid 1. */
static int mend(const char *kind, const char *path)
{
	const struct mount entry = {.kind = (enum mount_kind)strtol(kind, NULL, 10), .path = path};

	if (setns(STDIN_FILENO, CLONE_NEWUSER | CLONE_NEWNS) < 0)
		return EXIT_FAILURE;
	AUTO_FD root = open("/", O_PATH | O_CLOEXEC);
	return root < 0 || cover(root, &entry) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Keeps its descriptors open, out of the way of signals to the job. */
_Noreturn static void hold(void)
{
	setsid();
	close(STDOUT_FILENO);
	for (;;)
		pause();
}

/* It leaves by _exit(), since a leak checker cannot work in the sandbox. */
int main(int argc, char **argv)
{
	struct error err = {0}, ignored;

	if (argc == 2 && equal(argv[1], HELPER_HOLD))
		hold();
	if (argc == 4 && equal(argv[1], HELPER_MEND))
		_exit(mend(argv[2], argv[3]));
	if (argc == 3 && getpid() == 1 && be_init(argv[1], argv[2], &err) < 0) {
		const struct message failure = {
			.type = REPORT_FAILED, .value = err.code, .text = err.message};
		message_send(HELPER_CHANNEL, &failure, &ignored);
	}
	_exit(EXIT_SANDBOX_FAILED);
}
