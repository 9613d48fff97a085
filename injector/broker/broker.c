/* Starts the broker process, carries its messages and ends it. */
#include "injector/broker/broker.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/events.h"
#include "base/io.h"
#include "injector/broker/batch.h"
#include "injector/broker/messages.h"

enum { READ_SIZE = 64 * 1024, UNREAD_ORDERS_MAX = 256 << 20 };

/* Of the caller's environment, the process sees only these. */
static const char *const passed_variables[] = {
	"SSL_CERT_FILE", "SSL_CERT_DIR", "https_proxy", "HTTPS_PROXY",
	"http_proxy",    "HTTP_PROXY",   "no_proxy",    "NO_PROXY",
};

struct broker {
	struct event_base *events;
	struct batch_state batch;
	const int *listener_fds;
	size_t listener_count;
	struct event **watches; /* on the listeners, until the first connection */
	bool was_needed;
	pid_t pid;
	int socket;
	struct event *readable;
	struct event *writable;
	struct timespec resolver_changed;
	struct buffer reports;
	struct buffer orders;
	struct arena arena;
};

static void stop_watching(struct broker *broker)
{
	for (size_t i = 0; i < broker->listener_count; i++)
		event_release(&broker->watches[i]);
}

static void kill_process(struct broker *broker)
{
	event_release(&broker->readable);
	event_release(&broker->writable);
	if (broker->pid > 0)
		kill(broker->pid, SIGKILL);
}

static void stop(struct broker *broker)
{
	kill_process(broker);
	if (broker->pid > 0)
		TEMP_FAILURE_RETRY(waitpid(broker->pid, NULL, 0));
	broker->pid = 0;
	broker->batch.open_reservations = broker->batch.open_deliveries = 0;
	fd_close(&broker->socket);
}

static void give_up(struct broker *broker, const struct error *cause)
{
	stop(broker);
	if (!broker->batch.task_ended)
		broker->batch.handlers.failed(broker->batch.handlers.context, cause);
}

/* A dead process is noticed by reading. */
static void send_orders(struct broker *broker)
{
	if (broker->orders.len == 0)
		return;
	ssize_t sent = send(broker->socket, broker->orders.bytes, broker->orders.len,
			    MSG_DONTWAIT | MSG_NOSIGNAL);
	if (sent < 0 && errno != EAGAIN)
		return;
	size_t before = broker->orders.len;
	buffer_consume(&broker->orders, sent > 0 ? (size_t)sent : 0);
	explicit_bzero(broker->orders.bytes + broker->orders.len, before - broker->orders.len);
	if (broker->orders.len > 0)
		event_add(broker->writable, NULL);
}

static bool resolver_has_changed(struct broker *broker)
{
	struct stat file;

	if (stat(RESOLVER_FILE, &file) < 0)
		return false;
	struct timespec known = TAKE_LEAVING(broker->resolver_changed, file.st_ctim);
	return known.tv_sec != file.st_ctim.tv_sec || known.tv_nsec != file.st_ctim.tv_nsec;
}

/* A laptop changes networks under a long task, and the confined process cannot read the file. */
static void pass_on_resolver(struct broker *broker)
{
	AUTO(buffer) text = {0};
	struct error ignored;

	if (resolver_has_changed(broker) &&
	    read_file(RESOLVER_FILE, READ_SIZE, &text, &ignored) == 0)
		order_put(&broker->orders,
			  &(struct order){ORDER_RESOLVER, .bytes = text.bytes, .len = text.len});
}

static int receive_reports(struct broker *broker, struct error *err)
{
	char *room = buffer_reserve(&broker->reports, READ_SIZE);
	ssize_t got = recv(broker->socket, room, READ_SIZE, MSG_DONTWAIT);

	if (got < 0 && errno == EAGAIN)
		return 0;
	if (got <= 0)
		return fail(err, EPIPE, "the broker has died");
	buffer_extend(&broker->reports, (size_t)got);
	pass_on_resolver(broker);
	struct wire reports = wire_of(broker->reports.bytes, broker->reports.len);
	TRY(batch_handle(&broker->batch, &reports, &broker->orders, err));
	buffer_consume(&broker->reports, broker->reports.len - reports.left);
	send_orders(broker);
	if (broker->orders.len > UNREAD_ORDERS_MAX)
		return fail(err, EPROTO, "the broker has stopped listening");
	return 0;
}

static void on_socket(evutil_socket_t fd UNUSED, short what, void *context)
{
	struct broker *broker = context;
	struct error err;

	if (what & EV_WRITE)
		send_orders(broker);
	else if (receive_reports(broker, &err) < 0)
		give_up(broker, &err);
}

static int spawn(struct broker *broker, struct error *err)
{
	AUTO(arena) arena = {0};
	size_t count = BROKER_NAMES_FD + broker->listener_count;
	int *fds = arena_alloc(&arena, count, sizeof *fds);
	struct strings environment = strings_none();
	const char *argv[2] = {0};
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail(err, errno, "cannot make a socket for the broker: %m");
	AUTO_FD theirs = ends[1];
	broker->socket = ends[0];
	resolver_has_changed(broker); /* the process reads it as it is now */
	fds[STDIN_FILENO] = fds[STDOUT_FILENO] = fds[STDERR_FILENO] = -1;
	fds[BROKER_SOCKET_FD] = theirs;
	memcpy(fds + BROKER_NAMES_FD, broker->listener_fds, broker->listener_count * sizeof *fds);
	for (size_t i = 0; i < COUNT_OF(passed_variables); i++) {
		const char *name = passed_variables[i], *value = getenv(name);
		if (value && *value)
			strings_add(&arena, &environment,
				    arena_printf(&arena, "%s=%s", name, value));
	}
	TRY(helper_path(BROKER_PROGRAM, &arena, &argv[0], err));
	return process_spawn(argv, environment.items, NULL, fds, (int)count, &broker->pid, err);
}

static int start(struct broker *broker, struct error *err)
{
	struct broker_plan plan = *broker->batch.plan;
	AUTO(secret) *prices = NULL;
	struct process_id process;

	if (!broker->pid)
		TRY(spawn(broker, err));
	TRY(process_identify(broker->pid, &process, err));
	TRY(broker->batch.handlers.started(broker->batch.handlers.context, process, &prices, err));
	plan.prices = prices;

	broker->readable = watch_readable(broker->events, broker->socket, on_socket, broker);
	broker->writable = event_new(broker->events, broker->socket, EV_WRITE, on_socket, broker);
	broker->batch.versions =
		arena_alloc(&broker->arena, plan.credential_count, sizeof(int64_t));
	for (size_t i = 0; i < plan.credential_count; i++)
		broker->batch.versions[i] = plan.credentials[i].version;
	plan_put(&broker->orders, &plan);
	send_orders(broker);
	return 0;
}

static void on_first_connection(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct broker *broker = context;
	struct error err;

	stop_watching(broker);
	broker->was_needed = true;
	if (start(broker, &err) < 0)
		give_up(broker, &err);
}

int broker_open(struct event_base *events, const struct broker_plan *plan,
		const struct broker_network *network, const int *listener_fds,
		const struct broker_handlers *handlers, struct broker **out, struct error *err)
{
	AUTO(broker) *broker = xzalloc(sizeof *broker);
	size_t count = network->listener_count;

	*broker = (struct broker){.events = events,
				  .batch = {.plan = plan, .handlers = *handlers},
				  .listener_count = count,
				  .socket = -1};
	broker->listener_fds = arena_copy(&broker->arena, listener_fds, count * sizeof(int));
	broker->watches = arena_alloc(&broker->arena, count, sizeof *broker->watches);
	for (size_t i = 0; i < count; i++) {
		broker->watches[i] =
			event_new(events, listener_fds[i], EV_READ, on_first_connection, broker);
		if (!broker->watches[i] || event_add(broker->watches[i], NULL) < 0)
			return fail(err, EIO, "cannot watch the task's network");
	}
	*out = TAKE(broker);
	return 0;
}

void broker_load_early(struct broker *broker)
{
	struct error ignored;

	/* The first connection tries again, and reports what fails. */
	if (spawn(broker, &ignored) < 0)
		stop(broker);
}

bool broker_was_needed(const struct broker *broker)
{
	return broker->was_needed;
}

bool broker_drain(struct broker *broker, int64_t timeout)
{
	struct batch_state *batch = &broker->batch;

	batch->task_ended = true;
	/* The task's first connection may be as new as its end. */
	if (!broker->was_needed)
		event_base_loop(broker->events, EVLOOP_ONCE | EVLOOP_NONBLOCK);
	stop_watching(broker);
	if (!broker->readable)
		return !broker->was_needed;
	batch->open_deliveries = 1;
	order_put(&broker->orders, &(struct order){ORDER_DELIVER});
	send_orders(broker);
	events_drain(broker->events, &batch->open_deliveries, timeout);
	const bool delivered = batch->open_deliveries == 0 && broker->readable;
	events_drain(broker->events, &batch->open_reservations, timeout);
	return delivered;
}

void broker_kill(struct broker *broker)
{
	if (!broker)
		return;
	stop_watching(broker);
	kill_process(broker);
}

void broker_free(struct broker *broker)
{
	if (!broker)
		return;
	stop_watching(broker);
	stop(broker);
	buffer_cleanup(&broker->reports);
	buffer_cleanup(&broker->orders);
	arena_cleanup(&broker->arena);
	free(broker);
}

int broker_make_authority(const char *agent, struct secret **out, struct error *err)
{
	AUTO(arena) arena = {0};
	AUTO(secret) *authority = NULL;
	const char *argv[] = {NULL, MAKE_AUTHORITY, agent, NULL}, *environment[] = {NULL};
	int ends[2], status = -1;
	pid_t pid = 0;

	TRY(helper_path(BROKER_PROGRAM, &arena, &argv[0], err));
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail(err, errno, "cannot make a pipe: %m");
	AUTO_FD from = ends[0];
	AUTO_FD to = ends[1];
	TRY(process_spawn(argv, environment, NULL, (int[]){-1, to, -1}, 3, &pid, err));
	fd_close(&to);
	int result = secret_read(from, &authority, err);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (result < 0 || status != 0)
		return fail(err, EIO, "%s cannot make a certificate authority; install vault again",
			    argv[0]);
	*out = TAKE(authority);
	return 0;
}
