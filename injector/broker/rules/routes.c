#include "injector/broker/rules/routes.h"

/*
 * A server may read a path strictly or loosely, and the broker cannot know which. So a route
 * that permits must match both readings, and one that forbids or holds need match only one.
 */
static bool matches_loosely(struct request *request, const char *route)
{
	const char *path = strchr(route, ' ') + 1;
	const char *loose = arena_printf(&request->arena, "%.*s%s", (int)(path - route), route,
					 path_loosen(path, &request->arena));

	return route_matches(loose, request->head->method, request->target.loose);
}

static bool matches_strictly(const struct request *request, const char *route)
{
	return route_matches(route, request->head->method, request->target.path);
}

static bool permits(struct request *request, const char *route)
{
	return matches_strictly(request, route) && matches_loosely(request, route);
}

static bool catches(struct request *request, const char *route)
{
	return matches_strictly(request, route) || matches_loosely(request, route);
}

static bool any_permits(struct request *request, const struct strings *routes)
{
	FOR_EACH_STRING (route, routes)
		if (permits(request, route))
			return true;
	return false;
}

/* Whether an --allow spells the guarded route out, rather than covering it with stars. */
static bool is_named(struct request *request, const struct strings *allow, const char *guarded)
{
	FOR_EACH_STRING (route, allow)
		if (permits(request, route) &&
		    route_matches(guarded, request->head->method, strchr(route, ' ') + 1))
			return true;
	return false;
}

static bool makes_credentials(struct request *request, const struct strings *allow)
{
	const struct provider *provider = request->site->provider;
	const char *list = provider ? provider->credential_routes : NULL;
	bool caught = false;

	for (size_t len = 0; list && *list; list += len + (list[len] == ',')) {
		len = strcspn(list, ",");
		const char *guarded = arena_copy(&request->arena, list, len);
		if (!catches(request, guarded))
			continue;
		if (is_named(request, allow, guarded))
			return false;
		caught = true;
	}
	return caught;
}

static int check_key(struct request *request, const struct credential *key,
		     struct objection *objection)
{
	const char *method = request->head->method, *path = request->target.path;

	if (key->binding.allow.count && !any_permits(request, &key->binding.allow))
		return object(
			objection, FORBIDDEN, "route",
			"this route is outside the scope of %s; to allow it, store the key with "
			"--allow '%s %.250s'",
			key->name, method, path);
	if (makes_credentials(request, &key->binding.allow))
		return object(objection, FORBIDDEN, "route",
			      "this route makes or reveals credentials; to allow it, store %s with "
			      "--allow '%s %.250s'",
			      key->name, method, path);
	FOR_EACH_STRING (route, &key->binding.ask)
		if (!request->ask_route && catches(request, route)) {
			request->ask_route = route;
			request->ask_key = key;
		}
	return 0;
}

int routes_check(struct request *request, const struct policy *policy, struct objection *objection)
{
	for (size_t i = 0; i < request->placement_count; i++)
		TRY(check_key(request, request->placements[i].key, objection));
	if (request->placement_count && policy->allow_route.items &&
	    !any_permits(request, &policy->allow_route))
		return object(
			objection, FORBIDDEN, "route",
			"this route is outside the task's scope; to allow it, add --allow-route "
			"'%s %.250s'",
			request->head->method, request->target.path);
	return 0;
}
