/* Before a call leaves: its bound, and the request that keeps within what was granted. */
#include "injector/meter/call.h"

#include <sys/param.h>

enum {
	/* A limit is not lowered below this, nor below twice this for a long, agent's prompt. */
	USABLE_LIMIT = 4096,
	LONG_PROMPT = 16 * 1024,
	/* Given to a request without a limit, if the model's own is unknown. */
	DEFAULT_LIMIT = 8192,
	/* A token counter only estimates: add a twentieth and this. */
	COUNT_MARGIN = 256,
	WORTH_COUNTING = 4096,
	PARSED_VALUE_SIZE = 128,
};

/* "groq" for api.groq.com. */
static const char *provider_of(struct meter_call *call, const char *host)
{
	struct strings labels = strings_split(&call->arena, host, ".");

	if (labels.count < 2 || equal(labels.items[labels.count - 2], "googleapis"))
		return call->meter->name;
	return labels.items[labels.count - 2];
}

bool call_find_price(struct meter_call *call, const char *model, struct price *out)
{
	static const char *const joints[] = {"/", "_ai/", "ai/"};
	bool found = prices_find(call->prices, model, &call->arena, out);

	if (found && equal(out->source, PRICE_SET))
		return true;
	/* One model has different prices at different hosts, which LiteLLM lists as HOST/MODEL. */
	for (size_t i = 0; i < COUNT_OF(joints); i++) {
		char *name =
			arena_alloc(&call->arena, strlen(call->provider) + strlen(model) + 5, 1);
		stpcpy(stpcpy(stpcpy(name, call->provider), joints[i]), model);
		if (prices_find(call->prices, name, &call->arena, out))
			return true;
	}
	return found || (call->meter->reseller &&
			 openrouter_find_price(call->prices, model, &call->arena, out));
}

/* Where the path names a model, as at Gemini and Azure, that is the one that runs. */
static const char *model_of(struct meter_call *call)
{
	const char *path = call->demand.request->path, *ending = call->route->ending;
	const char *marker = *ending == ':' ? "/models/" : "/deployments/";
	const char *name = strstr(path, marker), *end = path + strlen(path) - strlen(ending);

	if (name && name + strlen(marker) < end)
		return arena_copy(&call->arena, name + strlen(marker),
				  (size_t)(end - name) - strlen(marker));
	name = *ending == ':' ? NULL : word_at(call->demand.body, "model");
	if (name && starts_with(name, "models/"))
		name += strlen("models/");
	return arena_strdup(&call->arena, name ? name : "");
}

/* Providers overlook a type that is merely wrong, as curl's default is. */
static bool is_read_as_json(const char *content_type)
{
	const char *charset = strcasestr(content_type, "charset");

	return !strcasestr(content_type, "multipart") &&
	       (!charset || strcasecmp(charset, "charset=utf-8") == 0);
}

/* Refuses what would have the provider read another request, or leave usage out of its reply. */
static int check_envelope(struct meter_call *call, struct error *err)
{
	const struct meter_request *request = call->demand.request;
	struct strings parameters = strings_split(&call->arena, request->query, "&;");

	FOR_EACH_STRING (parameter, &parameters) {
		const char *name = arena_copy(&call->arena, parameter, strcspn(parameter, "="));
		if (!listed("alt $alt %24alt api-version beta key prettyPrint", name))
			return fail(err, EINVAL,
				    "the query parameter \"%.32s\" could change what is billed; "
				    "leave it out",
				    name);
	}
	FOR_EACH_STRING (header, request->headers) {
		if (starts_with(header, "content-type:") && !is_read_as_json(header))
			return fail(err, EINVAL,
				    "a model call must be JSON in UTF-8; send it as "
				    "Content-Type: application/json");
		if (starts_with(header, "x-goog-fieldmask:"))
			return fail(err, EINVAL, "a field mask would hide the usage; leave it out");
	}
	return 0;
}

static void settle_input(struct demand *demand)
{
	struct amount window = demand->price.window;

	if (demand->fills_window && !window.set && !demand->unbounded)
		demand->unbounded = arena_printf(
			demand->arena,
			"a file or stored context (until `vault price set %s --window TOKENS`)",
			demand->price.model);
	/* Embeddings have a window for each of their many inputs. */
	if (window.set && demand->generations > 0 &&
	    (demand->fills_window || demand->input > window.value))
		demand->input = window.value;
}

static void settle_limit(struct meter_call *call)
{
	struct demand *demand = &call->demand;
	int64_t models_own = demand->price.max_output.value;

	call->limit = demand->limit;
	if (demand->limit != NO_LIMIT)
		return;
	call->limit = models_own ? models_own : DEFAULT_LIMIT;
	if (models_own || cost_at_worst(demand, 1) == cost_at_worst(demand, 0))
		return;
	call->limit_is_ours = call->route->api->limit;
	if (!call->limit_is_ours)
		demand_unbounded(demand, "output without a known limit from", demand->model);
}

static int64_t lowest_limit(const struct meter_call *call)
{
	bool long_prompt = call->body.end - call->body.start > LONG_PROMPT;

	if (!call->route->api->limit)
		return call->limit;
	return MIN(call->limit, long_prompt ? 2 * USABLE_LIMIT : USABLE_LIMIT);
}

static void update_bound(struct meter_call *call, bool countable)
{
	const struct demand *demand = &call->demand;

	call->bound = (struct meter_bound){
		.model = demand->model,
		.other_models = demand->other_models,
		.wanted = cost_at_worst(demand, call->limit),
		.minimum = cost_at_worst(demand, lowest_limit(call)),
		.unbounded = demand->unbounded,
		.countable = countable,
	};
}

static int inspect(struct meter_call *call, struct error *err)
{
	struct demand *demand = &call->demand;
	const struct meter *meter = call->meter;

	demand->model = model_of(call);
	if (!*demand->model || equal(demand->model, "?"))
		return fail(err, EINVAL, "the request names no model that could have a price");
	TRY(model_name_check(demand->model, err));
	if (!call_find_price(call, demand->model, &demand->price))
		return fail(
			err, ENOENT,
			"model %s has no price, so no cap would hold; add one with: vault price "
			"set %s --input USD --output USD",
			demand->model, demand->model);
	TRY(check_envelope(call, err));
	if (meter->reseller)
		openrouter_take_fields(demand);
	call->route->api->inspect(demand);
	demand_other_models(demand);
	settle_input(demand);
	if (meter->reseller)
		openrouter_limit_price(demand);
	if (demand->malformed)
		return fail(err, EINVAL, "the request cannot be priced: %s", demand->malformed);
	settle_limit(call);
	update_bound(call, call->route->api->count_ending && !demand->uncountable &&
				   !demand->unbounded && demand->input > WORTH_COUNTING);
	return 0;
}

int meter_call_open(const struct meter *meter, const struct prices *prices,
		    const struct meter_request *request, const void *body, size_t len,
		    struct meter_call **out, struct error *err)
{
	AUTO(meter_call) *call = xzalloc(sizeof *call);
	const char *text = len ? body : "";

	call->meter = meter;
	call->prices = prices;
	call->route = meter_paid_route(meter, request);
	if (!call->route)
		return fail(err, EINVAL, "this route has no price");
	call->provider = provider_of(call, request->host);
	call->body = (struct span){text, text + len};
	call->reply.watches = call->route->api->watches;
	call->demand = (struct demand){
		.request = request,
		.patch = json_object(),
		.arena = &call->arena,
		.input = (int64_t)len, /* no token is shorter than a byte */
		.limit = NO_LIMIT,
		.generations = 1,
	};
	int values = outline_parse(call->body, &call->demand.body, err);
	if (values < 0)
		return fail_within(err, "the request cannot be priced");
	call->values = (size_t)values;
	TRY(inspect(call, err));
	*out = TAKE(call);
	return 0;
}

void meter_call_free(struct meter_call *call)
{
	if (!call)
		return;
	json_decref(call->demand.body);
	json_decref(call->demand.patch);
	reply_cleanup(&call->reply);
	buffer_cleanup(&call->line);
	arena_cleanup(&call->arena);
	free(call);
}

const struct meter_bound *meter_call_bound(const struct meter_call *call)
{
	return &call->bound;
}

size_t meter_call_memory(const struct meter_call *call)
{
	return call->demand.body ? call->values * PARSED_VALUE_SIZE : 0;
}

void meter_call_count_request(const struct meter_call *call, struct buffer *path,
			      struct buffer *body)
{
	const struct api *api = call->route->api;
	const char *paid_path = call->demand.request->path, *key = NULL;
	json_auto_t *patch = json_object();
	json_t *value = NULL;

	buffer_append(path, paid_path, strlen(paid_path) - strlen(call->route->ending));
	buffer_append_text(path, api->count_ending);
	if (api->count_fields) {
		json_object_foreach (call->demand.body, key, value)
			if (!listed(api->count_fields, key))
				json_object_set_new(patch, key, json_null());
		outline_patch(call->body, patch, body);
		return;
	}
	json_object_set_new(patch, "model", json_sprintf("models/%s", call->demand.model));
	buffer_append_text(body, "{\"generateContentRequest\":");
	outline_patch(call->body, patch, body);
	buffer_append_text(body, "}");
}

void meter_call_count_reply(struct meter_call *call, const void *body, size_t len)
{
	json_auto_t *reply = NULL;
	struct error ignored;

	if (!call->bound.countable)
		return;
	/* Asked with the call's own ?alt=sse, Gemini answers in an event. */
	const char *start = memchr(body, '{', len);
	if (start &&
	    json_parse(start, len - (size_t)(start - (const char *)body), &reply, &ignored) == 0) {
		int64_t counted = count_at(reply, call->route->api->count_result);
		if (counted > 0)
			call->demand.input =
				MIN(call->demand.input, counted + counted / 20 + COUNT_MARGIN);
	}
	update_bound(call, false);
}

static int64_t highest_limit_within(const struct meter_call *call, int64_t granted)
{
	int64_t low = lowest_limit(call), high = call->limit;

	while (low < high) {
		int64_t middle = high - (high - low) / 2;
		if (cost_at_worst(&call->demand, middle) <= granted)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

int64_t meter_call_fit(struct meter_call *call, int64_t granted, struct buffer *body)
{
	struct demand *demand = &call->demand;
	int64_t limit =
		granted < call->bound.wanted ? highest_limit_within(call, granted) : call->limit;

	call->limit_is_ours |= limit < call->limit;
	call->limit = limit;
	if (call->limit_is_ours)
		call->route->api->limit(demand, limit);
	if (json_object_size(demand->patch) > 0) {
		AUTO(buffer) unpatched = TAKE_LEAVING(*body, (struct buffer){0});
		buffer_reserve(body, unpatched.len + 256);
		outline_patch(call->body, demand->patch, body);
	}
	/* A stream can last for minutes, and needs none of this. */
	json_decref(TAKE(demand->body));
	return call->limit_is_ours ? limit : 0;
}
