#include "injector/ssh/ssh.h"

#include <endian.h>
#include <sys/socket.h>

#include "base/events.h"
#include "base/text.h"
#include "injector/sandbox/hurry.h"
#include "injector/ssh/agent.h"
#include "injector/ssh/packet.h"

#define SOCKET_PATH SANDBOX_RUN "/ssh-agent"
#define KNOWN_HOSTS_PATH SANDBOX_RUN "/known_hosts"

enum { CLIENTS_MAX = 64 };

struct client {
	struct ssh *ssh;
	struct event *watcher; /* NULL while the place is free */
	struct buffer request;
	struct buffer binding; /* the packet that names the server and the session */
};

struct ssh {
	struct arena arena;
	struct ssh_agent *agents;
	size_t agent_count;
	struct broker_network network;
	struct ssh_handlers handlers;
	struct event *acceptor;
	struct client clients[CLIENTS_MAX];
	bool complained;
};

static int plan_agent(struct ssh *ssh, const struct credential *credential, const char *directory,
		      struct error *err)
{
	struct ssh_agent agent = {.credential = credential, .directory = directory};

	FOR_EACH_STRING (host, &credential->binding.hosts) {
		int found = known_hosts_find(host, &ssh->arena, &agent.hosts, err);
		TRY(found);
		if (!found)
			notice("%s will not work for %s, which is not in ~/.ssh/known_hosts; "
			       "connect to it once with ssh",
			       credential->name, host);
	}
	if (agent.hosts.count)
		*ARENA_PUSH(&ssh->arena, ssh->agents, ssh->agent_count) = agent;
	return 0;
}

static void plan_network(struct ssh *ssh)
{
	static const char config[] = "GlobalKnownHostsFile " KNOWN_HOSTS_PATH "\n";
	AUTO(buffer) hosts = {0};

	for (size_t i = 0; i < ssh->agent_count; i++)
		known_hosts_write(&ssh->agents[i].hosts, true, &hosts);
	network_add_file(&ssh->network, KNOWN_HOSTS_PATH, buffer_text(&hosts), hosts.len,
			 &ssh->arena);
	network_add_file(&ssh->network, "/etc/ssh/ssh_config", config, strlen(config), &ssh->arena);
	*ARENA_PUSH(&ssh->arena, ssh->network.listeners, ssh->network.listener_count) =
		(struct listener){.type = LISTENER_UNIX_STREAM, .address = SOCKET_PATH};
	strings_add(&ssh->arena, &ssh->network.environment, "SSH_AUTH_SOCK=" SOCKET_PATH);
}

int ssh_plan(const struct credential *credentials, size_t count, const char *directory,
	     struct ssh **out, struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		if (!binding_uses(&credentials[i].binding, "ssh"))
			continue;
		if (!*out)
			*out = xzalloc(sizeof **out);
		TRY(plan_agent(*out, &credentials[i], arena_strdup(&(*out)->arena, directory),
			       err));
	}
	if (*out)
		plan_network(*out);
	return 0;
}

const struct broker_network *ssh_network(const struct ssh *ssh)
{
	return &ssh->network;
}

/* Only the first failure is shown, as the task decides how many there are. */
static bool ask_agent(struct client *client, struct ssh_agent *agent, const struct buffer *request,
		      struct buffer *answer)
{
	struct error err;

	if (ssh_agent_ask(agent, &client->binding, request, answer, &err) == 0)
		return true;
	if (!TAKE_LEAVING(client->ssh->complained, true))
		notice("%s", err.message);
	return false;
}

/* Gives the agent's current public key, unless that is not for the client's server. */
static bool offered_key(struct client *client, struct ssh_agent *agent, struct buffer *answer,
			struct wire *entry)
{
	const struct ssh_handlers *handlers = &client->ssh->handlers;
	AUTO(buffer) request = {0};
	struct error ignored;

	packet_make(&request, PACKET_LIST_KEYS, NULL);
	if (handlers->refresh(handlers->context, agent->credential->name, &ignored) < 0 ||
	    !ask_agent(client, agent, &request, answer) || packet_type(answer) != PACKET_KEYS)
		return false;
	*entry = packet_fields(answer);
	return packet_number(entry) == 1;
}

static void list_keys(struct client *client, struct buffer *answer)
{
	AUTO(buffer) fields = {0};
	uint32_t count = 0;

	buffer_append(&fields, &count, sizeof count);
	for (size_t i = 0; i < client->ssh->agent_count; i++) {
		struct wire entry;
		if (offered_key(client, &client->ssh->agents[i], answer, &entry)) {
			buffer_append(&fields, entry.next, entry.left);
			count++;
		}
	}
	count = htobe32(count);
	memcpy(fields.bytes, &count, sizeof count);
	packet_make(answer, PACKET_KEYS, &fields);
}

static bool same_bytes(struct wire a, struct wire b)
{
	return a.left == b.left && memcmp(a.next, b.next, a.left) == 0;
}

static bool admit(struct client *client, const struct ssh_agent *agent)
{
	const struct ssh_handlers *handlers = &client->ssh->handlers;
	struct wire fields = packet_fields(&client->binding);

	packet_string(&fields);
	struct wire server_key = packet_string(&fields);
	const char *host = known_hosts_owner(&agent->hosts, server_key.next, server_key.left);
	/* A server with a certificate is known by its authority's key instead. */
	const struct request_summary request = {.secret = agent->credential->name,
						.host = host ? host : agent->hosts.items[0].host,
						.method = "SSH"};
	return handlers->admit(handlers->context, &request);
}

/* The agent itself checks that what it signs is a login within the bound session. */
static bool sign(struct client *client, struct buffer *answer)
{
	struct wire fields = packet_fields(&client->request), wanted = packet_string(&fields);

	for (size_t i = 0; client->binding.len && i < client->ssh->agent_count; i++) {
		struct ssh_agent *agent = &client->ssh->agents[i];
		struct wire entry;
		if (offered_key(client, agent, answer, &entry) &&
		    same_bytes(packet_string(&entry), wanted))
			return admit(client, agent) &&
			       ask_agent(client, agent, &client->request, answer);
	}
	return false;
}

/* One binding only: a second would mean that the agent was forwarded to another machine. */
static bool bind_session(struct client *client)
{
	static const char name[] = "session-bind@openssh.com";
	struct wire fields = packet_fields(&client->request);

	if (client->binding.len || !same_bytes(packet_string(&fields), wire_of(name, strlen(name))))
		return false;
	buffer_append(&client->binding, client->request.bytes, client->request.len);
	return true;
}

static bool answer_request(struct client *client, int fd)
{
	AUTO(buffer) answer = {0};
	int type = packet_type(&client->request);

	if (type == PACKET_LIST_KEYS)
		list_keys(client, &answer);
	else if (type == PACKET_EXTENSION && bind_session(client))
		packet_make(&answer, PACKET_SUCCESS, NULL);
	else if (type != PACKET_SIGN || !sign(client, &answer))
		packet_make(&answer, PACKET_FAILURE, NULL);
	client->request.len = 0;
	return send(fd, answer.bytes, answer.len, MSG_NOSIGNAL) == (ssize_t)answer.len;
}

static void dismiss(struct client *client)
{
	if (!client->watcher)
		return;
	IN_A_HURRY;
	int fd = event_get_fd(client->watcher);
	event_release(&client->watcher);
	close(fd);
	buffer_cleanup(&client->request);
	buffer_cleanup(&client->binding);
}

static bool receive(struct client *client, int fd)
{
	IN_A_HURRY;
	size_t wanted = (size_t)packet_missing(&client->request);
	ssize_t got = read(fd, buffer_reserve(&client->request, wanted), wanted);

	if (got > 0)
		buffer_extend(&client->request, (size_t)got);
	return got > 0;
}

static void on_request(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct client *client = context;
	ssize_t missing = receive(client, fd) ? packet_missing(&client->request) : -1;

	if (missing < 0 || (missing == 0 && !answer_request(client, fd)))
		dismiss(client);
}

static void on_connection(evutil_socket_t listener, short what UNUSED, void *context)
{
	IN_A_HURRY;
	struct ssh *ssh = context;
	AUTO_FD fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	for (struct client *client = ssh->clients; fd >= 0 && client < ssh->clients + CLIENTS_MAX;
	     client++)
		if (!client->watcher) {
			client->ssh = ssh;
			client->watcher = watch_readable(event_get_base(ssh->acceptor), TAKE_FD(fd),
							 on_request, client);
		}
}

void ssh_serve(struct ssh *ssh, struct event_base *events, int listener,
	       struct ssh_handlers handlers)
{
	ssh->handlers = handlers;
	ssh->acceptor = watch_readable(events, listener, on_connection, ssh);
}

void ssh_free(struct ssh *ssh)
{
	if (!ssh)
		return;
	event_release(&ssh->acceptor);
	for (size_t i = 0; i < CLIENTS_MAX; i++)
		dismiss(&ssh->clients[i]);
	for (size_t i = 0; i < ssh->agent_count; i++)
		ssh_agent_stop(&ssh->agents[i]);
	arena_cleanup(&ssh->arena);
	free(ssh);
}
