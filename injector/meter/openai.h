/* What OpenAI's APIs, and the hosts that copy them, have in common. */
#pragma once

#include "injector/meter/api.h"

/* Fields that change nothing about the cost, or that openai_inspect() deals with. */
#define OPENAI_FIELDS                                                                          \
	"model stream stream_options tools tool_choice parallel_tool_calls temperature top_p " \
	"top_logprobs frequency_penalty presence_penalty metadata store user service_tier "    \
	"safety_identifier moderation prompt_cache_key prompt_cache_options "                  \
	"prompt_cache_retention reasoning cache_control"

/* Whether the host is OpenAI's own, and not one that copies its API. */
bool openai_is_host(const struct demand *demand);
bool openai_is_regional(const struct demand *demand);

/* The tier, the region, the cache, hidden prompts and the tools. */
void openai_inspect(struct demand *demand);
void openai_inspect_tool(struct demand *demand, json_t *tool);
/* A part of a message's content. */
void openai_inspect_part(struct demand *demand, json_t *part);

/* A limit that the request names, or NO_LIMIT. */
int64_t openai_limit_at(struct demand *demand, const char *key);

/* Reads a usage object in the words of Chat Completions or of Responses. */
void openai_read_counts(const json_t *counts, struct usage *usage);
