/* Gemini. It takes every field in camelCase and in snake_case. */
#include <ctype.h>
#include <sys/param.h>

#include "injector/meter/api.h"

/* The most tokens that the provider adds unseen. */
enum { HIDDEN_PROMPT = 128, HIDDEN_TOOL_PROMPT = 1024, IMAGE_TOKENS = 8192 };

static const char fields[] = "model contents systemInstruction tools toolConfig safetySettings "
			     "generationConfig cachedContent serviceTier labels store";

static const char config_fields[] =
	"maxOutputTokens candidateCount responseModalities thinkingConfig temperature topP topK "
	"seed stopSequences presencePenalty frequencyPenalty responseMimeType responseSchema "
	"responseJsonSchema responseLogprobs logprobs mediaResolution enableEnhancedCivicAnswers";

static const char part_fields[] = "text thought thoughtSignature functionCall functionResponse "
				  "executableCode codeExecutionResult inlineData fileData "
				  "mediaResolution videoMetadata partMetadata";

/* A copy of the object with camelCase keys. One that mixes the two styles names no known field. */
static json_t *respelled(struct demand *demand, json_t *object)
{
	json_t *copy = json_object(), *value = NULL;
	const char *key = NULL;

	if (object && !json_is_object(object))
		demand->malformed = "a field that should be an object is not";
	json_object_foreach (object, key, value) {
		AUTO_FREE char *name = xstrdup(key);
		const bool snake = !strpbrk(key, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
		char *end = name;

		for (const char *at = key; *at; at++)
			*end++ = (char)(snake && *at == '_' && at[1] ? toupper((unsigned char)*++at)
								     : *at);
		*end = '\0';
		if (json_object_get(copy, name))
			demand->malformed = "a field is given in both of its spellings";
		json_object_set_nocheck(copy, name, value);
	}
	return copy;
}

static void inspect_media(struct demand *demand, json_t *original)
{
	json_auto_t *media = respelled(demand, original);
	const char *type = word_at(media, "mimeType");

	if (demand->generations == 0)
		demand_unbounded(demand, "embedding media of the type", type);
	/* The type of a file that is only referred to is the client's word, and nothing more. */
	if (member(media, "data") && listed("image/png image/jpeg image/webp image/gif", type)) {
		demand_image(demand, member(media, "data"), IMAGE_TOKENS);
		return;
	}
	const char *address = word_at(media, "fileUri");
	demand->fills_window = demand->may_be[TOKENS_AUDIO] = true;
	demand->uncountable |=
		address && !starts_with(address, "https://generativelanguage.googleapis.com/");
}

static void inspect_part(struct demand *demand, json_t *original)
{
	json_auto_t *part = respelled(demand, original);
	json_auto_t *result = respelled(demand, member(part, "functionResponse"));

	demand_known_fields(demand, part, part_fields);
	demand_each(demand, member(part, "inlineData"), inspect_media);
	demand_each(demand, member(part, "fileData"), inspect_media);
	demand_each(demand, member(result, "parts"), inspect_part);
}

static void inspect_content(struct demand *demand, json_t *content)
{
	demand_known_fields(demand, content, "role parts");
	demand_each(demand, member(content, "parts"), inspect_part);
}

static void inspect_tool(struct demand *demand, json_t *tool)
{
	const char *kind = NULL;
	json_t *value = NULL;

	json_object_foreach (tool, kind, value)
		if (!json_is_null(value) &&
		    !listed("functionDeclarations function_declarations", kind))
			demand_unbounded(demand, "the provider-run tool", kind);
}

static void inspect_config(struct demand *demand, json_t *original)
{
	json_auto_t *config = respelled(demand, original);
	json_t *modalities = member(config, "responseModalities");
	const json_t *only =
		json_array_size(modalities) == 1 ? json_array_get(modalities, 0) : NULL;
	int64_t limit = demand_number(demand, config, "maxOutputTokens", 0);
	int64_t candidates = demand_number(demand, config, "candidateCount", 1);

	demand_known_fields(demand, config, config_fields);
	demand->limit = limit ? limit : NO_LIMIT;
	demand->generations = MAX(candidates, 1);
	if (modalities && !listed("TEXT text Text", json_string_value(only)))
		demand_unbounded(demand, "more than text in the field", "responseModalities");
}

static void inspect_generation(struct demand *demand)
{
	json_auto_t *body = respelled(demand, demand->body);
	const char *tier = word_at(body, "serviceTier");

	demand_known_fields(demand, body, fields);
	inspect_config(demand, member(body, "generationConfig"));
	demand->input += member(body, "tools") ? HIDDEN_TOOL_PROMPT : HIDDEN_PROMPT;
	demand_each(demand, member(body, "tools"), inspect_tool);
	demand_each(demand, member(body, "systemInstruction"), inspect_content);
	demand_each(demand, member(body, "contents"), inspect_content);
	if (member(body, "cachedContent"))
		demand->fills_window = true;
	if (listed("priority PRIORITY", tier))
		demand_priority(demand);
	else if (tier && !listed("standard STANDARD flex FLEX unspecified", tier))
		demand_unbounded(demand, "the service tier", tier);
}

static const char *spelling(const json_t *object, const char *camel, const char *snake)
{
	return json_object_get(object, snake) ? snake : camel;
}

static void limit(struct demand *demand, int64_t tokens)
{
	const char *config = spelling(demand->body, "generationConfig", "generation_config");
	const char *key =
		spelling(member(demand->body, config), "maxOutputTokens", "max_output_tokens");

	demand_change(demand, config, key, json_integer(tokens));
}

static int64_t audio_tokens(const json_t *counts, const char *key)
{
	json_t *detail = NULL;
	size_t index = 0;

	json_array_foreach (member(counts, key), index, detail)
		if (listed("AUDIO", json_text_at(detail, "modality")))
			return count_at(detail, "tokenCount");
	return 0;
}

static struct tokens tokens_of(const json_t *counts)
{
	int64_t input =
		count_at(counts, "promptTokenCount") + count_at(counts, "toolUsePromptTokenCount");
	int64_t output =
		count_at(counts, "candidatesTokenCount") + count_at(counts, "thoughtsTokenCount");
	int64_t audio = audio_tokens(counts, "promptTokensDetails") -
			audio_tokens(counts, "cacheTokensDetails");
	struct tokens tokens = {{
		[TOKENS_OUTPUT] = MAX(output, count_at(counts, "totalTokenCount") - input),
		[TOKENS_CACHE_READ] = count_at(counts, "cachedContentTokenCount"),
		[TOKENS_AUDIO] = MAX(audio, 0),
	}};

	tokens.of[TOKENS_INPUT] = MAX(input - tokens_input(&tokens), 0);
	return tokens;
}

#define SEARCHES "candidates.groundingMetadata.webSearchQueries"

static const struct watch watches[] = {
	{"usageMetadata"},
	{"candidates.finishReason"},
	{"promptFeedback.blockReason"},
	{SEARCHES},
	{0},
};

static void read_usage(const struct reply *reply, struct usage *usage)
{
	json_auto_t *counts = reply_value(reply, "usageMetadata");
	json_auto_t *searches = reply_value(reply, SEARCHES);

	usage_add_pass(usage, NULL, tokens_of(counts));
	usage_note_tier(usage, json_text_at(counts, "serviceTier"));
	usage->searches = (int64_t)json_array_size(searches);
	/* Every piece of a stream has a running count, and only this tells the last from the rest.
	 */
	bool finished =
		reply_count(reply, "candidates.finishReason") >= usage->demand->generations ||
		reply_count(reply, "promptFeedback.blockReason") > 0;
	usage->final = reply->form == REPLY_OBJECT || (finished && usage->complete);
}

const struct api gemini_generation = {
	.inspect = inspect_generation,
	.limit = limit,
	.count_ending = ":countTokens",
	.count_result = "totalTokens",
	.watches = watches,
	.read_usage = read_usage,
};

static void inspect_embedded(struct demand *demand, json_t *request)
{
	demand_each(demand, member(request, "content"), inspect_content);
	demand_each(demand, member(request, "requests"), inspect_embedded);
}

static void inspect_embedding(struct demand *demand)
{
	demand->generations = 0;
	inspect_embedded(demand, demand->body);
}

const struct api gemini_embedding = {
	.inspect = inspect_embedding,
	.watches = watches,
	.read_usage = read_usage,
};
