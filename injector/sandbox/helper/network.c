/* The sandbox's network: loopback, and the sockets on it that are served from outside. */
#include <arpa/inet.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "injector/sandbox/helper/helper.h"

struct address {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_un local;
	};
	socklen_t len;
};

static struct address address_of(const char *text, uint16_t port)
{
	struct address address = {0};

	if (inet_pton(AF_INET, text, &address.v4.sin_addr) == 1) {
		address.v4.sin_family = AF_INET;
		address.v4.sin_port = htons(port);
		address.len = sizeof address.v4;
	} else if (inet_pton(AF_INET6, text, &address.v6.sin6_addr) == 1) {
		address.v6.sin6_family = AF_INET6;
		address.v6.sin6_port = htons(port);
		address.len = sizeof address.v6;
	} else {
		address.local.sun_family = AF_UNIX;
		snprintf(address.local.sun_path, sizeof address.local.sun_path, "%s", text);
		address.len = sizeof address.local;
	}
	return address;
}

/* Makes an IPv4 address one of loopback's, so that a task can name a host by its number. */
static int adopt_address(int fd, const struct address *address)
{
	struct ifreq request = {.ifr_addr = address->any};
	const struct address single = address_of("255.255.255.255", 0);

	snprintf(request.ifr_name, sizeof request.ifr_name, "lo:%x", address->v4.sin_addr.s_addr);
	if (ioctl(fd, SIOCSIFADDR, &request) < 0)
		return -1;
	request.ifr_netmask = single.any;
	return ioctl(fd, SIOCSIFNETMASK, &request);
}

int raise_loopback(struct error *err)
{
	AUTO_FD control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
	/* With only 127.0.0.1, getaddrinfo() takes IPv4 for absent when given AI_ADDRCONFIG. */
	const struct address second = address_of("127.0.0.2", 0);

	if (control < 0 || ioctl(control, SIOCSIFFLAGS, &request) < 0 ||
	    adopt_address(control, &second) < 0)
		return fail_in_namespace(err, "bring up loopback");
	return 0;
}

static int bind_inside(int fd, const struct address *address)
{
	if (bind(fd, &address->any, address->len) == 0)
		return 0;
	if (errno != EADDRNOTAVAIL || address->any.sa_family != AF_INET ||
	    adopt_address(fd, address) < 0)
		return -1;
	return bind(fd, &address->any, address->len);
}

int open_listener(const struct listener *listener, struct error *err)
{
	static const int types[] = {[LISTENER_TCP] = SOCK_STREAM,
				    [LISTENER_UDP] = SOCK_DGRAM,
				    [LISTENER_UNIX_STREAM] = SOCK_STREAM,
				    [LISTENER_UNIX_PACKET] = SOCK_SEQPACKET};
	const struct address address = address_of(listener->address, listener->port);
	const int type = types[listener->type];
	AUTO_FD fd = socket(address.any.sa_family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || bind_inside(fd, &address) < 0 ||
	    (type != SOCK_DGRAM && listen(fd, SOMAXCONN) < 0))
		return fail(err, errno, "sandbox network: cannot listen on %s port %u: %m",
			    listener->address, listener->port);
	return TAKE_FD(fd);
}

int connect_inside(uint16_t port)
{
	static const char *const loopback[] = {"127.0.0.1", "::1"};
	/* Only a server with a full backlog makes a connection on loopback wait. */
	const struct timeval patience = {.tv_sec = 2};

	for (size_t i = 0; i < COUNT_OF(loopback); i++) {
		const struct address address = address_of(loopback[i], port);
		AUTO_FD fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
		if (fd >= 0 &&
		    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
		    connect(fd, &address.any, address.len) == 0)
			return TAKE_FD(fd);
	}
	return -1;
}
