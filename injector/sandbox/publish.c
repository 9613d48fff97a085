#include "injector/sandbox/publish.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "base/events.h"
#include "injector/sandbox/protocol.h"

enum { CONNECTIONS_MAX = 256, FLOW_SIZE = 32 * 1024 };
enum { OUTER, INNER, SIDES };

/* What has been read from one side, and is not yet written to the other. */
struct flow {
	char bytes[FLOW_SIZE];
	size_t start, end;
	bool ended;
};

struct connection {
	TAILQ_ENTRY(connection) link;
	struct publisher *publisher;
	int sockets[SIDES];
	struct event *watchers[SIDES];
	struct flow from[SIDES];
};

struct port {
	struct publisher *publisher;
	uint16_t number;
	int socket;
	struct event *watcher;
};

struct publisher {
	struct port *ports;
	size_t port_count;
	struct event_base *events;
	int channel;
	TAILQ_HEAD(, connection) connections; /* oldest first */
	size_t connection_count;
};

static void connection_free(struct connection *connection)
{
	TAILQ_REMOVE(&connection->publisher->connections, connection, link);
	connection->publisher->connection_count--;
	/* A reset, so that the visitor cannot take part of a reply for all of it. */
	if (connection->sockets[INNER] >= 0 && !connection->from[INNER].ended)
		setsockopt(connection->sockets[OUTER], SOL_SOCKET, SO_LINGER,
			   &(struct linger){.l_onoff = 1}, sizeof(struct linger));
	for (int side = 0; side < SIDES; side++) {
		event_release(&connection->watchers[side]);
		fd_close(&connection->sockets[side]);
	}
	free(connection);
}

/* Returns false if the connection is broken. */
static bool pump(struct flow *flow, int source, int sink)
{
	if (flow->start == flow->end && !flow->ended) {
		const ssize_t got = recv(source, flow->bytes, sizeof flow->bytes, MSG_DONTWAIT);
		if (got < 0)
			return errno == EAGAIN;
		flow->start = 0;
		flow->end = (size_t)got;
		flow->ended = got == 0;
		if (flow->ended)
			shutdown(sink, SHUT_WR);
	}
	if (flow->start == flow->end)
		return true;
	const ssize_t sent = send(sink, flow->bytes + flow->start, flow->end - flow->start,
				  MSG_DONTWAIT | MSG_NOSIGNAL);
	flow->start += sent > 0 ? (size_t)sent : 0;
	return sent >= 0 || errno == EAGAIN;
}

static void on_traffic(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct connection *connection = context;
	struct flow *from = connection->from;
	const int *sockets = connection->sockets;

	if (!pump(&from[OUTER], sockets[OUTER], sockets[INNER]) ||
	    !pump(&from[INNER], sockets[INNER], sockets[OUTER]) ||
	    (from[OUTER].ended && from[INNER].ended)) {
		connection_free(connection);
		return;
	}
	for (int side = 0; side < SIDES; side++) {
		const bool reads = from[side].start == from[side].end && !from[side].ended;
		const bool writes = from[!side].start != from[!side].end;
		event_release(&connection->watchers[side]);
		connection->watchers[side] =
			event_new(connection->publisher->events, sockets[side],
				  (short)((reads ? EV_READ : 0) | (writes ? EV_WRITE : 0)),
				  on_traffic, connection);
		event_add(connection->watchers[side], NULL);
	}
}

/* This also proves that a descriptor is a TCP socket. */
static bool send_without_delay(int socket)
{
	return setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0;
}

void publisher_connected(struct publisher *publisher, int inner)
{
	AUTO_FD owned = inner;
	struct connection *oldest = TAILQ_FIRST(&publisher->connections);

	while (oldest && oldest->sockets[INNER] >= 0)
		oldest = TAILQ_NEXT(oldest, link);
	if (!oldest)
		return;
	oldest->sockets[INNER] = TAKE_FD(owned);
	if (send_without_delay(inner) && send_without_delay(oldest->sockets[OUTER]))
		on_traffic(inner, 0, oldest);
	else
		connection_free(oldest);
}

static void on_visitor(evutil_socket_t fd, short what UNUSED, void *context)
{
	const struct port *port = context;
	struct publisher *publisher = port->publisher;
	AUTO_FD outer = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
	struct error ignored;

	if (outer < 0 || publisher->connection_count == CONNECTIONS_MAX ||
	    message_send_value(publisher->channel, ORDER_CONNECT, port->number, &ignored) < 0)
		return;
	struct connection *connection = xzalloc(sizeof *connection);
	connection->publisher = publisher;
	connection->sockets[OUTER] = TAKE_FD(outer);
	connection->sockets[INNER] = -1;
	TAILQ_INSERT_TAIL(&publisher->connections, connection, link);
	publisher->connection_count++;
}

static int bind_port(struct port *port, struct error *err)
{
	const struct sockaddr_in address = {.sin_family = AF_INET,
					    .sin_port = htons(port->number),
					    .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};

	port->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (port->socket < 0 ||
	    setsockopt(port->socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
	    bind(port->socket, (const struct sockaddr *)&address, sizeof address) < 0 ||
	    listen(port->socket, SOMAXCONN) < 0)
		return fail(err, errno, "cannot publish port %u on 127.0.0.1: %m; choose another",
			    port->number);
	return 0;
}

int publisher_open(const struct strings *ports, struct arena *arena, struct publisher **out,
		   struct error *err)
{
	struct publisher *publisher = *out = arena_alloc(arena, 1, sizeof *publisher);

	TAILQ_INIT(&publisher->connections);
	FOR_EACH_STRING (number, ports) {
		struct port *port = ARENA_PUSH(arena, publisher->ports, publisher->port_count);
		port->publisher = publisher;
		port->number = (uint16_t)strtoul(number, NULL, 10);
		TRY(bind_port(port, err));
	}
	return 0;
}

void publisher_start(struct publisher *publisher, struct event_base *events, int channel)
{
	publisher->events = events;
	publisher->channel = channel;
	for (size_t i = 0; i < publisher->port_count; i++) {
		struct port *port = &publisher->ports[i];
		port->watcher = watch_readable(events, port->socket, on_visitor, port);
	}
}

static void close_ports(struct publisher *publisher)
{
	for (size_t i = 0; i < publisher->port_count; i++) {
		event_release(&publisher->ports[i].watcher);
		fd_close(&publisher->ports[i].socket);
	}
}

void publisher_drain(struct publisher *publisher, int64_t timeout)
{
	close_ports(publisher);
	for (struct connection *next, *at = TAILQ_FIRST(&publisher->connections); at; at = next) {
		next = TAILQ_NEXT(at, link);
		/* Nobody is left inside to read. */
		at->from[OUTER].start = at->from[OUTER].end;
		at->from[OUTER].ended = true;
		if (at->sockets[INNER] < 0)
			connection_free(at);
		else
			on_traffic(at->sockets[INNER], 0, at);
	}
	events_drain(publisher->events, &publisher->connection_count, timeout);
}

void publisher_free(struct publisher *publisher)
{
	if (!publisher)
		return;
	for (struct connection *next, *at = TAILQ_FIRST(&publisher->connections); at; at = next) {
		next = TAILQ_NEXT(at, link);
		connection_free(at);
	}
	close_ports(publisher);
}
