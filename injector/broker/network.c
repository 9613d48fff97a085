/* Plans what the sandbox needs so that every connection arrives at the broker. */
#include <linux/landlock.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "injector/broker/map.h"
#include "injector/broker/trust.h"

/* Where resolvers also ask if the system has no resolv.conf to stand in for. */
#define NAME_SERVER "127.0.0.1"

/* The broker starts only at the first connection, too late to keep the command from running. */
static int require_landlock(struct error *err)
{
	struct utsname system = {0};

	if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) > 0)
		return 0;
	uname(&system);
	return fail(err, ENOSYS,
		    "Landlock, which confines the broker, is not available on Linux %s; use 5.15 "
		    "or later and add landlock to the lsm= boot option, or allow its calls in the "
		    "container",
		    system.release);
}

static void plan_names(const struct network_map *map, struct arena *arena,
		       struct broker_network *network)
{
	static const char resolver[] = "nameserver " NAME_SERVER "\n";
	AUTO(buffer) hosts = {0};

	buffer_append_text(&hosts, "127.0.0.1 localhost " SANDBOX_HOSTNAME
				   "\n::1 ip6-localhost ip6-loopback\n");
	for (size_t i = 0; i < map->destination_count; i++) {
		const struct host_pattern *pattern = &map->destinations[i].pattern;
		if (!pattern->wildcard && !host_is_address(pattern->name) &&
		    !host_is_loopback(pattern->name))
			buffer_printf(&hosts, "%s %s\n", map_address_of(map, pattern->name),
				      pattern->name);
	}
	network_add_file(network, "/etc/hosts", hosts.bytes, hosts.len, arena);
	network_add_file(network, "/etc/resolv.conf", resolver, strlen(resolver), arena);
}

static bool may_relay(const struct broker_plan *plan)
{
	return plan->policy->allow_host.count > 0 || plan->policy->ask_hosts.value;
}

int broker_plan_network(const struct broker_plan *plan, struct arena *arena,
			struct broker_network *out, struct error *err)
{
	struct broker_network network = {0};
	struct network_map map;

	TRY(require_landlock(err));
	TRY(map_make(plan, arena, &map, err));
	/* The broker relies on this order. */
	*ARENA_PUSH(arena, network.listeners, network.listener_count) =
		(struct listener){LISTENER_UDP, NAME_SERVER, DNS_PORT};
	for (size_t i = 0; i < map.door_count; i++)
		*ARENA_PUSH(arena, network.listeners, network.listener_count) =
			(struct listener){LISTENER_TCP, map.doors[i].address, map.doors[i].port};
	plan_names(&map, arena, &network);
	TRY(trust_plan(plan->authority, may_relay(plan), arena, &network, err));
	*out = network;
	return 0;
}
