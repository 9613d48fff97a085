/* The gate in front of ssh-agent, with a stand-in for the agent. */
#include "injector/ssh/ssh.h"

#include <sys/socket.h>

#include "base/events.h"
#include "injector/ssh/agent.h"
#include "injector/ssh/packet.h"
#include "tests/fuzz/fuzz.h"

static int connection = -1;
static bool is_admitted;

STAND_IN(int, accept4, int listener UNUSED, __SOCKADDR_ARG address UNUSED, socklen_t *len UNUSED,
	 int flags UNUSED)
{
	return TAKE_FD(connection);
}

STAND_IN(int, known_hosts_find, const char *host, struct arena *arena, struct known_keys *keys,
	 struct error *err UNUSED)
{
	*ARENA_PUSH(arena, keys->items, keys->count) =
		(struct known_key){host, host, "", "ssh-ed25519", "aG9zdA=="};
	return 1;
}

/* The agent is only ever asked for its key, or for one admitted signature in a bound session. */
STAND_IN(int, ssh_agent_ask, struct ssh_agent *agent UNUSED, const struct buffer *binding,
	 const struct buffer *request, struct buffer *answer, struct error *err UNUSED)
{
	static char one_key[] = "\0\0\0\1\0\0\0\3key\0\0\0\0";

	REQUIRE(packet_missing(request) == 0);
	if (packet_type(request) != PACKET_LIST_KEYS)
		REQUIRE(packet_type(request) == PACKET_SIGN && TAKE_LEAVING(is_admitted, false) &&
			holds(bytes_of(binding), "session-bind@openssh.com"));
	packet_make(answer, PACKET_KEYS, &(struct buffer){one_key, sizeof one_key - 1});
	return 0;
}

static int refresh(void *context UNUSED, const char *name UNUSED, struct error *err UNUSED)
{
	return 0;
}

static bool admit(void *has_allowance, const struct request_summary *request UNUSED)
{
	is_admitted = TAKE_LEAVING(*(bool *)has_allowance, false);
	return is_admitted;
}

static void check_client(struct wire input, struct arena *arena)
{
	const struct credential key = {
		"KEY",
		.binding = {.hosts = strings_split(arena, "example.com", ""), .auth = "ssh"}};
	struct event_base *events = events_new();
	struct ssh *ssh = NULL;
	bool has_allowance = true;
	int ends[2];

	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
	REQUIRE(write(ends[1], input.next, input.left) >= 0 && shutdown(ends[1], SHUT_WR) == 0);
	REQUIRE(ssh_plan(&key, 1, "", &ssh, &(struct error){0}) == 0);
	/* It serves as the listener too, being readable. */
	connection = dup(ends[0]);
	ssh_serve(ssh, events, ends[0], (struct ssh_handlers){&has_allowance, refresh, admit});
	do
		event_base_loop(events, EVLOOP_ONCE);
	while (event_base_get_num_events(events, EVENT_BASE_COUNT_ADDED) > 1);
	ssh_free(ssh);
	event_base_free(events);
	close(ends[0]);
	close(ends[1]);
}

PARSERS({'c', check_client});
