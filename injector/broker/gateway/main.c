/* vault-broker: serves one task's listeners, with that task's keys and nothing else. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "injector/broker/gateway/link.h"
#include "injector/broker/gateway/tls.h"
#include "injector/broker/parse/dns.h"

enum { QUERY_MAX = 1232 };

static void on_connection(evutil_socket_t listener, short what UNUSED, void *gateway)
{
	client_accept(gateway, (size_t)(listener - BROKER_FIRST_DOOR_FD));
}

static void on_query(evutil_socket_t fd, short what UNUSED, void *context)
{
	const struct gateway *gateway = context;
	struct sockaddr_storage asker;
	socklen_t asker_size = sizeof asker;
	char query[QUERY_MAX];
	AUTO(buffer) reply = {0};
	ssize_t len = recvfrom(fd, query, sizeof query, 0, (struct sockaddr *)&asker, &asker_size);

	if (len > 0)
		dns_answer(&gateway->map, query, (size_t)len, &reply);
	if (reply.len > 0)
		sendto(fd, reply.bytes, reply.len, 0, (struct sockaddr *)&asker, asker_size);
}

static void raise_descriptor_limit(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static int serve(struct gateway *gateway, struct error *err)
{
	/* In a session of its own, the signals of the user's terminal are not for it. */
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGPIPE, SIG_IGN);
	raise_descriptor_limit();
	json_setup();
	gateway->events = event_base_new();
	TRY(tls_new(&gateway->tls, err));
	TRY(upstream_set_up(gateway, err));
	TRY(confine(err));

	/* This waits for the task's first connection, so all that can be done ahead is above. */
	TRY(link_receive_plan(gateway, err));
	TRY(map_make(&gateway->received.plan, &gateway->received.arena, &gateway->map, err));
	TRY(tls_take_authority(gateway->tls, gateway->received.plan.authority, err));
	link_start(gateway);
	watch_readable(gateway->events, BROKER_NAMES_FD, on_query, gateway);
	for (size_t i = 0; i < gateway->map.door_count; i++)
		watch_readable(gateway->events, BROKER_FIRST_DOOR_FD + (int)i, on_connection,
			       gateway);
	event_base_dispatch(gateway->events);
	return fail(err, errno, "it cannot wait for connections: %m");
}

int main(int argc, char **argv)
{
	static struct gateway gateway;
	struct error err;

	/*
	 * No configuration, since that could load engines into a process that holds keys. The rest
	 * saves time: TLS takes its ciphers from the provider, not from the table of old names.
	 */
	OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_LOAD_SSL_STRINGS |
				 OPENSSL_INIT_NO_LOAD_CRYPTO_STRINGS | OPENSSL_INIT_NO_ATEXIT |
				 OPENSSL_INIT_NO_ADD_ALL_CIPHERS,
			 NULL);
	if (secret_protect_process(&err) < 0)
		return EXIT_FAILURE;
	if (argc == 3 && equal(argv[1], MAKE_AUTHORITY))
		_exit(tls_make_authority(argv[2], stdout, &err) < 0);
	serve(&gateway, &err);
	report_put(&gateway.reports, &(struct report){REPORT_FAILURE, .failure = err.message});
	link_flush(&gateway);
	_exit(EXIT_FAILURE);
}
