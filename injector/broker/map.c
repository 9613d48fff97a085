#include "injector/broker/map.h"

enum { SSH_PORT = 22 };

static int add_destinations(struct network_map *map, const struct strings *hosts,
			    const struct credential *credential, struct arena *arena,
			    struct error *err)
{
	FOR_EACH_STRING (host, hosts) {
		struct destination *added =
			ARENA_PUSH(arena, map->destinations, map->destination_count);
		TRY(host_pattern_parse(host, &added->pattern, err));
		added->key = credential && credential->token ? credential : NULL;
		if (credential && binding_uses(&credential->binding, "ssh") && !added->pattern.port)
			added->pattern.port = SSH_PORT;
	}
	return 0;
}

static const struct door *own_door(const struct network_map *map, const char *host)
{
	for (size_t i = 0; i < map->door_count; i++)
		if (map->doors[i].host && equal(map->doors[i].host, host))
			return &map->doors[i];
	return NULL;
}

const char *map_address_of(const struct network_map *map, const char *host)
{
	const struct door *door = own_door(map, host);
	return door ? door->address : SHARED_ADDRESS;
}

static void add_door(struct network_map *map, struct door door, struct arena *arena)
{
	for (size_t i = 0; i < map->door_count; i++)
		if (map->doors[i].port == door.port && equal(map->doors[i].address, door.address))
			return;
	*ARENA_PUSH(arena, map->doors, map->door_count) = door;
}

/* Opens the ports at which the pattern lets the task reach the host. */
static void add_doors(struct network_map *map, const struct host_pattern *pattern,
		      const char *address, const char *host, struct arena *arena)
{
	add_door(map, (struct door){address, pattern->port ?: HTTPS_PORT, host}, arena);
	add_door(map, (struct door){address, pattern->port ?: HTTP_PORT, host}, arena);
}

/* A host with a port may speak a protocol that carries no name, so its address must tell. */
static void give_address(struct network_map *map, const struct host_pattern *pattern,
			 struct arena *arena)
{
	const char *host = arena_strdup(arena, pattern->name);
	const char *address = equal(host, "localhost") ? "127.0.0.1" : host;

	if (!host_is_address(address) && !pattern->port)
		return;
	if (!host_is_address(address))
		address = arena_printf(arena, "127.77.1.%zu", map->door_count);
	for (size_t i = 0; i < map->destination_count; i++)
		if (host_pattern_names(&map->destinations[i].pattern, host))
			add_doors(map, &map->destinations[i].pattern, address, host, arena);
	/* So that a refusal can be sent. The task keeps its own loopback's ports. */
	if (!host_is_loopback(host))
		add_doors(map, &(struct host_pattern){0}, address, host, arena);
}

int map_make(const struct broker_plan *plan, struct arena *arena, struct network_map *out,
	     struct error *err)
{
	struct network_map map = {0};

	for (size_t i = 0; i < plan->credential_count; i++) {
		const struct credential *credential = &plan->credentials[i];
		if (credential->token || binding_uses(&credential->binding, "ssh"))
			TRY(add_destinations(&map, &credential->binding.hosts, credential, arena,
					     err));
	}
	TRY(add_destinations(&map, &plan->policy->allow_host, NULL, arena, err));
	add_doors(&map, &(struct host_pattern){0}, SHARED_ADDRESS, NULL, arena);
	for (size_t i = 0; i < map.destination_count; i++) {
		const struct host_pattern *pattern = &map.destinations[i].pattern;
		if (pattern->wildcard)
			add_doors(&map, pattern, SHARED_ADDRESS, NULL, arena);
		else if (!own_door(&map, pattern->name))
			give_address(&map, pattern, arena);
		if (map.door_count > DOORS_MAX)
			return fail(err, E2BIG,
				    "too many hosts with a port or address for one task (about "
				    "%d); give it fewer with --env or --allow-host",
				    DOORS_MAX / 3);
	}
	*out = map;
	return 0;
}
