#include "vault/mcp/server.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/events.h"
#include "base/io.h"
#include "vault/listing.h"
#include "vault/mcp/tools.h"

enum {
	PARSE_ERROR = -32700,
	INVALID_REQUEST = -32600,
	METHOD_NOT_FOUND = -32601,
	INVALID_PARAMS = -32602,
	INTERNAL_ERROR = -32603,
};

enum { READ_SIZE = 64 * 1024 };

/* Newest first. */
static const char *protocol_versions[] = {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05",
					  NULL};

/* Each call is a process of its own, which supervises at most one task. Free while id is NULL. */
struct call {
	json_t *id;
	pid_t pid;
	int pidfd;
	int reply; /* a memfd: the process's standard output */
	struct event *watcher;
	bool cancelled;
};

struct server {
	pid_t pid;
	const char *agent;
	struct event_base *events;
	struct event *input_watcher;
	struct buffer input;
	bool skipping_line;
	struct call calls[MCP_CALLS_MAX];
};

/* Takes over the content. */
static void respond(const json_t *id, const char *key, json_t *content)
{
	json_auto_t *message =
		json_pack("{ss sO? so}", "jsonrpc", "2.0", "id", (json_t *)id, key, content);

	print_json(message);
	fflush(stdout);
}

static void respond_error(const json_t *id, int code, const char *message)
{
	respond(id, "error", json_pack("{si so}", "code", code, "message", json_text(message)));
}

static void on_call_ended(evutil_socket_t pidfd UNUSED, short what UNUSED, void *context)
{
	struct call *call = context;
	AUTO(buffer) reply = {0};
	int status = -1;

	TEMP_FAILURE_RETRY(waitpid(call->pid, &status, 0));
	bool answered = status == 0 && lseek(call->reply, 0, SEEK_SET) == 0 &&
			read_all(call->reply, SSIZE_MAX, &reply) == 0;
	if (answered && !call->cancelled)
		write_all(STDOUT_FILENO, reply.bytes, reply.len);
	else if (!call->cancelled)
		respond_error(call->id, INTERNAL_ERROR, "the call was killed");
	event_release(&call->watcher);
	fd_close(&call->pidfd);
	fd_close(&call->reply);
	json_decref(TAKE(call->id));
}

static _Noreturn void answer_call(const struct server *server, const json_t *id, json_t *params,
				  int reply)
{
	/* The server may have died before the signal was asked for. */
	if (prctl(PR_SET_PDEATHSIG, MCP_CANCEL_SIGNAL) < 0 || getppid() != server->pid)
		_exit(EXIT_FAILURE);
	/* In a session of its own it has no terminal, so nothing can ask for a passphrase. */
	if (setsid() < 0 || dup2(reply, STDOUT_FILENO) < 0)
		_exit(EXIT_FAILURE);
	respond(id, "result",
		mcp_call_tool(server->agent, json_text_at(params, "name"),
			      json_object_get(params, "arguments")));
	_exit(ferror(stdout) ? EXIT_FAILURE : EXIT_SUCCESS);
}

static int start_call(struct server *server, json_t *id, json_t *params, struct error *err)
{
	struct call *call = server->calls;

	while (call < server->calls + MCP_CALLS_MAX && call->id)
		call++;
	if (call == server->calls + MCP_CALLS_MAX)
		return fail(err, EAGAIN, "%d calls are running; wait for one to end",
			    MCP_CALLS_MAX);
	AUTO_FD reply = memfd_create("vault-reply", MFD_CLOEXEC);
	pid_t pid = reply < 0 ? -1 : fork();
	if (pid == 0)
		answer_call(server, id, params, reply);
	int pidfd = pid < 0 ? -1 : pidfd_open(pid, 0);
	if (pidfd < 0) {
		int result = fail(err, errno, "cannot start the call: %m");
		if (pid > 0 && kill(pid, SIGKILL) == 0)
			waitpid(pid, NULL, 0);
		return result;
	}
	*call = (struct call){json_incref(id), pid, pidfd, TAKE_FD(reply)};
	call->watcher = watch_readable(server->events, pidfd, on_call_ended, call);
	return 0;
}

static void cancel_call(struct server *server, const json_t *id)
{
	for (struct call *call = server->calls; call < server->calls + MCP_CALLS_MAX; call++)
		if (call->id && json_equal(call->id, id)) {
			call->cancelled = true;
			kill(call->pid, MCP_CANCEL_SIGNAL);
		}
}

static json_t *greeting(const json_t *params)
{
	const struct strings known = {protocol_versions, COUNT_OF(protocol_versions) - 1};
	const char *asked = json_text_at(params, "protocolVersion");

	return json_pack("{ss s{s{}} s{ss ss}}", "protocolVersion",
			 asked && strings_contain(&known, asked) ? asked : protocol_versions[0],
			 "capabilities", "tools", "serverInfo", "name", "vault", "version",
			 VAULT_VERSION);
}

static void handle_request(struct server *server, json_t *id, const char *method, json_t *params)
{
	struct error err;

	if (equal(method, "initialize"))
		respond(id, "result", greeting(params));
	else if (equal(method, "ping"))
		respond(id, "result", json_object());
	else if (equal(method, "tools/list"))
		respond(id, "result", mcp_describe_tools());
	else if (!equal(method, "tools/call"))
		respond_error(id, METHOD_NOT_FOUND, "unknown method");
	else if (!mcp_has_tool(json_text_at(params, "name")))
		respond_error(id, INVALID_PARAMS, "unknown tool; tools/list names them");
	else if (start_call(server, id, params, &err) < 0)
		respond_error(id, INTERNAL_ERROR, err.message);
}

static void handle_line(struct server *server, const char *line, size_t len)
{
	json_auto_t *message = NULL;
	struct error err;

	if (strspn(line, " \t\r\n") >= len)
		return;
	if (json_parse(line, len, &message, &err) < 0) {
		respond_error(NULL, PARSE_ERROR, err.message);
		return;
	}
	json_t *id = json_object_get(message, "id"), *params = json_object_get(message, "params");
	const char *method = json_text_at(message, "method");
	bool has_id = json_is_string(id) || json_is_integer(id);

	if (method && has_id)
		handle_request(server, id, method, params);
	else if (!method || id)
		respond_error(has_id ? id : NULL, INVALID_REQUEST, "expected a JSON-RPC request");
	else if (equal(method, "notifications/cancelled"))
		cancel_call(server, json_object_get(params, "requestId"));
}

static void on_input(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct server *server = context;
	struct buffer *input = &server->input;
	size_t start = 0, searched = input->len;
	ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(input, READ_SIZE), READ_SIZE));

	if (got > 0) {
		buffer_extend(input, (size_t)got);
	} else if (got == 0 || errno != EAGAIN) {
		buffer_append_text(input, "\n");
		event_release(&server->input_watcher);
	}
	for (const char *end;
	     (end = memchr(input->bytes + searched, '\n', input->len - searched));) {
		searched = (size_t)(end - input->bytes) + 1;
		if (!server->skipping_line)
			handle_line(server, input->bytes + start, searched - start);
		server->skipping_line = false;
		start = searched;
	}
	buffer_consume(input, start);
	if (input->len > MCP_MESSAGE_MAX) {
		if (!server->skipping_line)
			respond_error(NULL, INVALID_REQUEST, "the message is over 8 MiB");
		server->skipping_line = true;
		buffer_cleanup(input);
	}
}

int mcp_serve(const char *agent, struct error *err)
{
	struct server server = {.pid = getpid(), .agent = agent, .events = events_new()};

	server.input_watcher = watch_readable(server.events, STDIN_FILENO, on_input, &server);
	int result = event_base_dispatch(server.events);
	buffer_cleanup(&server.input);
	event_base_free(server.events);
	return result < 0 ? fail(err, EIO, "cannot wait for messages") : 0;
}
