#include "injector/meter/openai.h"

#include <sys/param.h>

/* The most tokens that the provider adds unseen. */
enum {
	HIDDEN_PROMPT = 128,
	HIDDEN_TOOL_PROMPT = 1024, /* for tools, or for another host's template */
	BUILT_IN_TOOL = 4096,
	IMAGE_TOKENS = 50000, /* gpt-4o-mini counts up to 48,169 */
};

bool openai_is_regional(const struct demand *demand)
{
	return ends_with(demand->request->host, ".api.openai.com");
}

bool openai_is_host(const struct demand *demand)
{
	return equal(demand->request->host, "api.openai.com") || openai_is_regional(demand);
}

static void inspect_tier(struct demand *demand)
{
	const char *tier = word_at(demand->body, "service_tier");

	if (listed("priority fast", tier)) {
		demand_priority(demand);
	} else if (!tier || equal(tier, "auto")) {
		/* Left open, it would be the project's setting, which may cost twice as much. */
		if (openai_is_host(demand))
			demand_change(demand, NULL, "service_tier", json_string("default"));
	} else if (!listed("default standard flex on_demand", tier)) {
		demand_unbounded(demand, "the service tier", tier);
	}
}

static void inspect_cache_lifetime(struct demand *demand, const json_t *options)
{
	const char *lifetime = word_at(options, "ttl");

	if (lifetime && !equal(lifetime, "30m"))
		demand_unbounded(demand, "the cache lifetime", lifetime);
}

static bool runs_at_client(const json_t *tool, const char *type)
{
	const json_t *environment = member(tool, "environment");

	if (listed("shell", type))
		return !environment || listed("local", word_at(environment, "type"));
	if (listed("tool_search", type))
		return listed("client", word_at(tool, "execution"));
	return listed("local_shell apply_patch computer computer_use_preview", type);
}

void openai_inspect_tool(struct demand *demand, json_t *tool)
{
	const char *type = word_at(tool, "type");

	demand_cache_control(demand, tool);
	if (listed("namespace", type))
		demand_each(demand, member(tool, "tools"), openai_inspect_tool);
	else if (runs_at_client(tool, type))
		demand->input += BUILT_IN_TOOL;
	else if (!listed("function custom", type))
		demand_provider_tool(demand, tool);
}

static void inspect_image(struct demand *demand, const json_t *part)
{
	const json_t *url = member(part, "image_url");

	if (json_is_object(url))
		url = member(url, "url");
	demand_image(demand, url, IMAGE_TOKENS);
	demand->uncountable |= json_is_string(url) && !starts_with(json_string_value(url), "data:");
}

void openai_inspect_part(struct demand *demand, json_t *part)
{
	const char *type = word_at(part, "type");

	demand_cache_control(demand, part);
	inspect_cache_lifetime(demand, member(part, "prompt_cache_breakpoint"));
	if (listed("text input_text output_text refusal reasoning_text encrypted_content", type))
		return;
	if (listed("image_url input_image computer_screenshot", type)) {
		inspect_image(demand, part);
		return;
	}
	demand->fills_window = true;
	demand->uncountable |= member(part, "file_url") != NULL;
	if (listed("input_audio", type) && demand->price.rates[TOKENS_AUDIO].set)
		demand->may_be[TOKENS_AUDIO] = true;
	else if (listed("file input_file", type))
		demand->has_files = true;
	else
		demand_unbounded(demand, "content of the type", type);
}

void openai_inspect(struct demand *demand)
{
	json_t *body = demand->body;
	const char *mode = word_at(member(body, "reasoning"), "mode");
	bool plain = openai_is_host(demand) && !member(body, "tools");

	demand->input += plain ? HIDDEN_PROMPT : HIDDEN_TOOL_PROMPT;
	demand->regional = openai_is_regional(demand);
	/* Models that charge for cache writes make them unasked. */
	demand->may_be[TOKENS_CACHE_WRITE] = true;
	demand_cache_control(demand, body);
	inspect_cache_lifetime(demand, member(body, "prompt_cache_options"));
	inspect_tier(demand);
	if (mode && !equal(mode, "standard"))
		demand_unbounded(demand, "the reasoning mode", mode);
	if (strstr(demand->model, "search") || strstr(demand->model, "sonar") ||
	    strstr(demand->model, "compound"))
		demand_unbounded(demand, "the searches of the model", demand->model);
	demand_each(demand, member(body, "tools"), openai_inspect_tool);
}

int64_t openai_limit_at(struct demand *demand, const char *key)
{
	int64_t limit = demand_number(demand, demand->body, key, NO_LIMIT);

	if (limit == 0)
		demand->malformed = arena_printf(
			demand->arena, "%s is 0, which some hosts take for no limit", key);
	return limit;
}

void openai_read_counts(const json_t *counts, struct usage *usage)
{
	bool chat = member(counts, "prompt_tokens");
	const json_t *details =
		member(counts, chat ? "prompt_tokens_details" : "input_tokens_details");
	int64_t input = count_at(counts, chat ? "prompt_tokens" : "input_tokens");
	int64_t output = count_at(counts, chat ? "completion_tokens" : "output_tokens");
	struct tokens tokens = {{
		/* Some hosts show reasoning only in the total. */
		[TOKENS_OUTPUT] = MAX(output, count_at(counts, "total_tokens") - input),
		[TOKENS_CACHE_READ] = MAX(count_at(details, "cached_tokens"),
					  count_at(counts, "prompt_cache_hit_tokens")),
		[TOKENS_CACHE_WRITE] = count_at(details, "cache_write_tokens"),
		[TOKENS_AUDIO] = count_at(details, "audio_tokens"),
	}};

	tokens.of[TOKENS_INPUT] = MAX(input - tokens_input(&tokens), 0);
	usage_add_pass(usage, NULL, tokens);
	usage_note_cost(usage, counts);
}
