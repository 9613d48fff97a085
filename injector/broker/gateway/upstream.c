#include "injector/broker/gateway/upstream.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/x509.h>

#include "injector/broker/gateway/tls.h"
#include "injector/broker/rules/address.h"

#define LOOKUP_TIME (20 * SECOND)
#define CONNECT_TIME (5 * SECOND) /* for each address */
#define HANDSHAKE_TIME (30 * SECOND)
#define IDLE_TIME (30 * SECOND)

enum { OTHER_HTTPS_PORT = 8443, SECONDS_BETWEEN_PROBES = 30 };

#define unreachable(upstream, ...)        \
	((upstream)->state = UNREACHABLE, \
	 object(&(upstream)->objection, BAD_GATEWAY, "unreachable", __VA_ARGS__))

static const char *variable(const char *lower, const char *upper)
{
	return getenv(lower) ? getenv(lower) : getenv(upper);
}

int upstream_set_up(struct gateway *gateway, struct error *err)
{
	const char *for_tls = variable("https_proxy", "HTTPS_PROXY");
	const char *for_plain = variable("http_proxy", "HTTP_PROXY");
	struct arena *arena = &gateway->received.arena;

	TAILQ_INIT(&gateway->idle);
	gateway->unproxied = variable("no_proxy", "NO_PROXY");
	if (for_tls && proxy_parse(for_tls, arena, &gateway->tls_proxy, err) < 0)
		return fail_within(err, "HTTPS_PROXY");
	if (for_plain && proxy_parse(for_plain, arena, &gateway->plain_proxy, err) < 0)
		return fail_within(err, "HTTP_PROXY");
	gateway->resolver = evdns_base_new(gateway->events, 0);
	evdns_base_set_option(gateway->resolver, "randomize-case", "0");
	/* Without name servers the hosts file still answers, so a failure here is not the end. */
	evdns_base_resolv_conf_parse(gateway->resolver, DNS_OPTIONS_ALL, RESOLVER_FILE);
	return 0;
}

void upstream_replace_name_servers(struct gateway *gateway, const char *text, size_t len)
{
	AUTO(arena) arena = {0};
	struct strings lines = strings_split(&arena, arena_copy(&arena, text, len), "\n");
	bool cleared = false;

	FOR_EACH_STRING (line, &lines) {
		struct strings words = strings_split(&arena, line, " \t");
		if (words.count < 2 || !equal(words.items[0], "nameserver"))
			continue;
		if (!TAKE_LEAVING(cleared, true))
			evdns_base_clear_nameservers_and_suspend(gateway->resolver);
		evdns_base_nameserver_ip_add(gateway->resolver, words.items[1]);
	}
	if (cleared)
		evdns_base_resume(gateway->resolver);
}

static void set_timer(struct upstream *upstream, int64_t duration)
{
	struct timeval delay = timeval_of(duration);
	evtimer_add(upstream->timer, &delay);
}

static void on_event(void *context)
{
	struct upstream *upstream = context;
	upstream->wake(upstream->owner);
}

/* A proxy is the caller's own choice, and may be anywhere. */
static bool may_go_to(struct upstream *upstream, const struct sockaddr *address)
{
	enum address_kind kind = upstream->proxy ? ADDRESS_PUBLIC : address_kind_of(address);
	const struct site *site = &upstream->site;

	if (kind == ADDRESS_PUBLIC || (kind == ADDRESS_PRIVATE && site->named_exactly))
		return true;
	if (kind == ADDRESS_PRIVATE)
		object(&upstream->objection, FORBIDDEN, "address",
		       "%s has a private address, which a wildcard does not reach; add "
		       "--allow-host %s",
		       site->host, site_authority(site).text);
	else
		object(&upstream->objection, FORBIDDEN, "address",
		       "%s has a link-local or multicast address, which no task may reach",
		       site->host);
	return false;
}

static void note_failure(struct upstream *upstream, int code)
{
	unreachable(upstream, "cannot connect to %s%s: %s", upstream->proxy ? "the proxy for " : "",
		    site_authority(&upstream->site).text, strerror(code));
}

/*
 * A model may think in silence for longer than a NAT remembers a connection. And one that has died
 * unnoticed keeps its reservation, by default for two hours.
 */
static void keep_alive(int fd)
{
	const int seconds = SECONDS_BETWEEN_PROBES;

	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof seconds);
}

static void try_next_address(struct upstream *upstream)
{
	stream_cleanup(&upstream->stream);
	upstream->state = UNREACHABLE;
	while (upstream->next_address) {
		const struct evutil_addrinfo *address = upstream->next_address;
		upstream->next_address = address->ai_next;
		if (!may_go_to(upstream, address->ai_addr))
			continue;
		AUTO_FD fd =
			socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
		if (fd < 0 || (connect(fd, address->ai_addr, address->ai_addrlen) < 0 &&
			       errno != EINPROGRESS)) {
			note_failure(upstream, errno);
			continue;
		}
		keep_alive(fd);
		stream_open(&upstream->stream, upstream->gateway->events, TAKE_FD(fd), on_event,
			    upstream);
		stream_await_writable(&upstream->stream);
		upstream->state = CONNECTING;
		set_timer(upstream, upstream->next_address ? CONNECT_TIME : HANDSHAKE_TIME);
		return;
	}
}

static void on_resolved(int result, struct evutil_addrinfo *addresses, void *context)
{
	struct upstream *upstream = context;

	if (result == EVUTIL_EAI_CANCEL)
		return;
	bool was_awaited = TAKE(upstream->lookup) != NULL;
	upstream->next_address = upstream->addresses = addresses;
	unreachable(upstream, "cannot find %s%s: %s", upstream->proxy ? "the proxy for " : "",
		    upstream->site.host, evutil_gai_strerror(result));
	try_next_address(upstream);
	if (was_awaited)
		on_event(upstream);
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct upstream *upstream = context;

	if (upstream->state == CONNECTED) {
		on_event(upstream);
		return;
	}
	bool was_connecting = upstream->state == CONNECTING;
	note_failure(upstream, ETIMEDOUT);
	if (was_connecting)
		try_next_address(upstream);
	on_event(upstream);
}

/* A relay to any other port is likely SSH or a database, whose clients know no proxy either. */
static bool is_web(const struct site *site)
{
	return site->intercepted || site->tls || site->port == HTTP_PORT ||
	       site->port == HTTPS_PORT || site->port == OTHER_HTTPS_PORT;
}

static const struct proxy *proxy_for(const struct gateway *gateway, const struct site *site)
{
	const struct proxy *proxy =
		site->port == HTTP_PORT ? &gateway->plain_proxy : &gateway->tls_proxy;

	if (!proxy->port || !is_web(site) || host_is_loopback(site->host) ||
	    (gateway->unproxied && proxy_is_bypassed(gateway->unproxied, site->host, site->port)))
		return NULL;
	return proxy;
}

static void resolve(struct upstream *upstream)
{
	const struct evutil_addrinfo hints = {.ai_socktype = SOCK_STREAM,
					      .ai_protocol = IPPROTO_TCP};
	const struct site *site = &upstream->site;
	struct sockaddr_in literal = {.sin_family = AF_INET};

	/* Before a proxy is chosen, which would go wherever it is told. */
	if (evutil_inet_pton(AF_INET, site->host, &literal.sin_addr) == 1 &&
	    !may_go_to(upstream, (struct sockaddr *)&literal)) {
		upstream->state = UNREACHABLE;
		return;
	}
	const struct proxy *proxy = upstream->proxy = proxy_for(upstream->gateway, site);
	AUTO_FREE char *port = xasprintf("%u", proxy ? proxy->port : site->port);
	const char *host = proxy ? proxy->host : site->host;
	/* Keys go to localhost in the clear, so no name server has a say. NULL means loopback. */
	const char *name = equal(host, "localhost") ? NULL : host;
	set_timer(upstream, LOOKUP_TIME);
	upstream->lookup = evdns_getaddrinfo(upstream->gateway->resolver, name, port, &hints,
					     on_resolved, upstream);
}

static struct upstream *unpark(struct gateway *gateway, const struct site *site)
{
	struct upstream *upstream = NULL;

	TAILQ_FOREACH (upstream, &gateway->idle, idle)
		if (upstream->site.port == site->port && upstream->site.tls == site->tls &&
		    equal(upstream->site.host, site->host)) {
			TAILQ_REMOVE(&gateway->idle, upstream, idle);
			evtimer_del(upstream->timer);
			break;
		}
	return upstream;
}

struct upstream *upstream_get(struct gateway *gateway, const struct site *site, bool for_relay,
			      void (*wake)(void *owner), void *owner)
{
	struct upstream *upstream = for_relay ? NULL : unpark(gateway, site);

	if (!upstream) {
		upstream = xzalloc(sizeof *upstream);
		upstream->gateway = gateway;
		upstream->site = *site;
		upstream->speaks_tls = site->tls && !for_relay;
		upstream->timer = evtimer_new(gateway->events, on_timer, upstream);
		resolve(upstream);
	}
	upstream->wake = wake;
	upstream->owner = owner;
	return upstream;
}

static void reach_server(struct upstream *upstream)
{
	SSL *tls = upstream->speaks_tls ? tls_as_client(upstream->gateway->tls, upstream->site.host)
					: NULL;

	upstream->state = upstream->speaks_tls ? SHAKING_HANDS : CONNECTED;
	if (tls)
		stream_start_tls(&upstream->stream, tls);
	else if (upstream->speaks_tls)
		note_failure(upstream, EINVAL);
}

static void ask_for_tunnel(struct upstream *upstream)
{
	const struct site *site = &upstream->site;
	struct buffer *out = &upstream->stream.out;

	buffer_printf(out, "CONNECT %s:%u HTTP/1.1\r\nHost: %s:%u\r\n", site->host, site->port,
		      site->host, site->port);
	if (upstream->proxy->authorization)
		http_put_header(out, "Proxy-Authorization", upstream->proxy->authorization);
	buffer_append_text(out, "\r\n");
	http_expect_reply(&upstream->reader, "CONNECT");
	upstream->state = TUNNELLING;
}

static void check_connection(struct upstream *upstream)
{
	struct sockaddr_storage peer;
	int fd = upstream->stream.fd, code = 0;

	getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code});
	if (code) {
		note_failure(upstream, code);
		try_next_address(upstream);
	} else if (getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0) {
		set_timer(upstream, HANDSHAKE_TIME);
		(upstream->proxy ? ask_for_tunnel : reach_server)(upstream);
	}
}

static void check_tunnel(struct upstream *upstream)
{
	struct stream *stream = &upstream->stream;
	struct error ignored;

	stream_flush(stream);
	stream_fill(stream);
	struct wire input = stream_input(stream);
	int event = http_read(&upstream->reader, &input, NULL, &ignored);
	stream_consume(stream, input);
	if (event == HTTP_HEAD_READ && upstream->reader.head.status / 100 == 2)
		reach_server(upstream);
	else if (event != HTTP_MORE || stream->ended)
		unreachable(upstream,
			    "the proxy gave no tunnel to %s (status %d); check HTTPS_PROXY and "
			    "NO_PROXY",
			    upstream->site.host, upstream->reader.head.status);
}

static void check_handshake(struct upstream *upstream)
{
	int result = stream_handshake(&upstream->stream);
	long verdict = SSL_get_verify_result(upstream->stream.tls);

	if (result > 0)
		upstream->state = CONNECTED;
	else if (result < 0 && verdict != X509_V_OK)
		unreachable(upstream,
			    "the certificate of %s is not trusted (%s); name its authority in "
			    "SSL_CERT_FILE",
			    upstream->site.host, X509_verify_cert_error_string(verdict));
	else if (result < 0)
		unreachable(upstream, "%s does not speak TLS 1.2 or later",
			    site_authority(&upstream->site).text);
}

int upstream_connect(struct upstream *upstream, struct objection *objection)
{
	if (upstream->state == CONNECTED)
		return 1;
	if (upstream->state == CONNECTING)
		check_connection(upstream);
	if (upstream->state == TUNNELLING)
		check_tunnel(upstream);
	if (upstream->state == SHAKING_HANDS)
		check_handshake(upstream);
	if (upstream->state == CONNECTED)
		evtimer_del(upstream->timer);
	if (upstream->state != UNREACHABLE)
		return upstream->state == CONNECTED;
	*objection = upstream->objection;
	return -EHOSTUNREACH;
}

/* Whatever happens to an idle connection, other than a late session ticket, ends it. */
static void on_idle_event(void *context)
{
	struct upstream *upstream = context;

	if (!stream_fill(&upstream->stream) && evtimer_pending(upstream->timer, NULL))
		return;
	TAILQ_REMOVE(&upstream->gateway->idle, upstream, idle);
	upstream_free(upstream);
}

void upstream_park(struct upstream *upstream)
{
	upstream->was_parked = true;
	upstream->wake = on_idle_event;
	upstream->owner = upstream;
	TAILQ_INSERT_HEAD(&upstream->gateway->idle, upstream, idle);
	set_timer(upstream, IDLE_TIME);
	on_idle_event(upstream);
}

void upstream_free(struct upstream *upstream)
{
	if (!upstream)
		return;
	if (upstream->lookup)
		evdns_getaddrinfo_cancel(upstream->lookup);
	if (upstream->addresses)
		evutil_freeaddrinfo(upstream->addresses);
	event_release(&upstream->timer);
	stream_cleanup(&upstream->stream);
	http_reader_cleanup(&upstream->reader);
	buffer_cleanup(&upstream->body);
	free(upstream);
}
