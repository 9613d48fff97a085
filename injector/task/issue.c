#include "injector/task/issue.h"

#include "injector/presets/presets.h"

/* Claude Code remembers a key that the user approved by its last twenty characters. */
#define TOKEN_FORMAT "vault-%s-task-token-not-a-key"
enum { TOKEN_RANDOM_DIGITS = 32 };

void issued_cleanup(struct issued *issued)
{
	for (size_t i = 0; i < issued->count; i++)
		secret_free((struct secret *)issued->credentials[i].value);
	masker_free(issued->masker);
	arena_cleanup(&issued->arena);
	*issued = (struct issued){0};
}

struct candidates {
	struct entry *entries;
	size_t count;
};

static bool any_glob(const struct strings *names)
{
	FOR_EACH_STRING (name, names)
		if (is_glob(name))
			return true;
	return false;
}

static bool any_matches(const struct candidates *candidates, const char *glob)
{
	const struct strings globs = {(const char *[]){glob, NULL}, 1};

	for (size_t i = 0; i < candidates->count; i++)
		if (strings_match(&globs, candidates->entries[i].name))
			return true;
	return false;
}

static int add_named(struct store *store, const char *agent, const struct strings *names,
		     struct arena *arena, struct candidates *candidates, struct error *err)
{
	FOR_EACH_STRING (name, names) {
		struct entry entry;
		if (is_glob(name) || any_matches(candidates, name))
			continue;
		TRY(entry_check_name(name, err));
		TRY(entry_get(store, agent, name, arena, &entry, err));
		ARENA_EXTEND(arena, candidates->entries, candidates->count, &entry, 1);
	}
	return 0;
}

/* Only a glob makes this read the whole of an agent's store. */
static int find_candidates(struct store *store, const char *agent, const struct policy *options,
			   struct arena *arena, struct candidates *out, struct error *err)
{
	if (any_glob(&options->env) || any_glob(&options->memfd))
		TRY(entry_list(store, agent, arena, &out->entries, &out->count, err));
	else
		TRY(entry_list_defaults(store, agent, arena, &out->entries, &out->count, err));
	TRY(add_named(store, agent, &options->env, arena, out, err));
	return add_named(store, agent, &options->memfd, arena, out, err);
}

static const char *make_token(struct arena *arena, const struct binding *binding)
{
	char digits[TOKEN_RANDOM_DIGITS + 1];

	if (binding_kind(binding) == ENTRY_RAW || binding_uses(binding, "ssh"))
		return NULL;
	random_hex(digits, sizeof digits);
	return arena_printf(arena, TOKEN_FORMAT, digits);
}

static int issue_entry(struct store *store, const char *agent, const struct entry *entry, int ways,
		       struct issued *issued, struct error *err)
{
	AUTO(secret) *value = NULL;
	enum entry_kind kind = binding_kind(&entry->binding);
	int64_t version = 0;

	TRY(entry_value(store, agent, entry->name, &value, &version, err));
	if (kind == ENTRY_PLAIN) {
		strings_add(&issued->arena, &issued->settings,
			    arena_printf(&issued->arena, "%s=%s", entry->name, value->bytes));
		return 0;
	}
	size_t at = issued->count++;
	issued->ways[at] = ways;
	issued->grants[at] = (struct grant){
		.name = entry->name,
		.entry_id = entry->id,
		.version = version,
		.raw = kind == ENTRY_RAW,
	};
	issued->credentials[at] = (struct credential){
		.name = entry->name,
		.token = make_token(&issued->arena, &entry->binding),
		.binding = entry->binding,
	};
	issued_replace(issued, &issued->credentials[at], TAKE(value), version);
	return 0;
}

int issue_secrets(struct store *store, const struct task_request *request,
		  const struct bounds *bounds, const struct policy *options, struct issued *issued,
		  struct error *err)
{
	struct arena *arena = &issued->arena;
	struct candidates candidates = {0};

	TRY(find_candidates(store, bounds->agent, options, arena, &candidates, err));
	issued->credentials = arena_alloc(arena, candidates.count, sizeof *issued->credentials);
	issued->grants = arena_alloc(arena, candidates.count, sizeof *issued->grants);
	issued->ways = arena_alloc(arena, candidates.count, sizeof *issued->ways);
	issued->masker = masker_new();
	for (size_t i = 0; i < candidates.count; i++) {
		struct entry entry = candidates.entries[i];
		int ways = plan_entry(request, bounds, options, &entry, err);

		TRY(ways);
		if (ways) {
			TRY(issue_entry(store, bounds->agent, &entry, ways, issued, err));
		} else if (entry.withheld) {
			entry.withheld = false;
			if (plan_entry(request, bounds, options, &entry, err) > 0)
				strings_add(arena, &issued->withheld, entry.name);
		}
	}
	return 0;
}

struct credential *issued_find(const struct issued *issued, const char *name)
{
	for (size_t i = 0; i < issued->count; i++)
		if (equal(issued->credentials[i].name, name))
			return &issued->credentials[i];
	return NULL;
}

void issued_replace(struct issued *issued, struct credential *credential, struct secret *value,
		    int64_t version)
{
	masker_add(issued->masker, credential->name, value->bytes, value->len);
	secret_free((struct secret *)credential->value);
	credential->value = value;
	credential->version = version;
}

const char *issued_mask(const struct issued *issued, struct arena *arena, const char *text)
{
	AUTO(buffer) out = {0};

	if (!text || masker_apply(issued->masker, text, strlen(text), &out) == 0)
		return text;
	return arena_strdup(arena, buffer_text(&out));
}

static int give(const struct credential *credential, int ways, struct delivery *delivery,
		struct error *err)
{
	const char *token = credential->token;

	if (binding_kind(&credential->binding) == ENTRY_RAW)
		return delivery_give(delivery, credential->name, credential->value->bytes,
				     credential->value->len, ways, err);
	if (!token)
		return 0;
	/* A signature carries only the key's id, so that is where the broker finds the token. */
	if (binding_uses(&credential->binding, "aws"))
		TRY(delivery_give(delivery, "AWS_ACCESS_KEY_ID", token, strlen(token), ways, err));
	return delivery_give(delivery, credential->name, token, strlen(token), ways, err);
}

static int check_absent(const struct credential *credential, const struct strings *argv,
			const struct delivery *delivery, struct error *err)
{
	const struct secret *value = credential->value;

	if (binding_kind(&credential->binding) == ENTRY_RAW || value->len < MASK_MIN_LENGTH)
		return 0;
	FOR_EACH_STRING (word, argv)
		if (memmem(word, strlen(word), value->bytes, value->len))
			return fail(
				err, EINVAL,
				"the command line holds the value of %s; quote '$%s' so that the "
				"task expands it, to its token",
				credential->name, credential->name);
	const char *variable = delivery_find(delivery, value);
	if (variable)
		return fail(err, EINVAL,
			    "$%s holds the value of %s, which must stay outside; do not pass it on",
			    variable, credential->name);
	return 0;
}

/* Other names for a token, and git's credential helpers. */
static void lead_to_tokens(const struct issued *issued, const char *program,
			   struct delivery *delivery)
{
	AUTO(arena) arena = {0};
	struct preset_token *tokens = NULL;
	struct strings variables = {0};
	size_t count = 0;

	for (size_t i = 0; i < issued->count; i++) {
		const struct credential *credential = &issued->credentials[i];
		if (credential->token && !binding_uses(&credential->binding, "aws"))
			*ARENA_PUSH(&arena, tokens, count) = (struct preset_token){
				.name = credential->name,
				.value =
					issued->ways[i] & BY_ENVIRONMENT ? credential->token : NULL,
				.hosts = &credential->binding.hosts,
			};
	}
	preset_add_token_variables(program, tokens, count, &variables, &arena);
	delivery_set_all(delivery, &variables);
}

int issued_deliver(const struct issued *issued, const struct strings *argv,
		   struct delivery *delivery, struct error *err)
{
	lead_to_tokens(issued, argv->items[0], delivery);
	for (size_t i = 0; i < issued->count; i++)
		if (!binding_is_dynamic(&issued->credentials[i].binding))
			TRY(give(&issued->credentials[i], issued->ways[i], delivery, err));
	for (size_t i = 0; i < issued->count; i++)
		TRY(check_absent(&issued->credentials[i], argv, delivery, err));
	return 0;
}

int issued_deliver_one(const struct issued *issued, size_t index, const struct strings *argv,
		       struct delivery *delivery, struct error *err)
{
	TRY(give(&issued->credentials[index], issued->ways[index], delivery, err));
	return check_absent(&issued->credentials[index], argv, delivery, err);
}

void issued_describe(const struct issued *issued, struct arena *arena, struct policy *policy)
{
	policy->env = policy->memfd = strings_none();
	for (size_t i = 0; i < issued->count; i++)
		strings_add(arena, issued->ways[i] & BY_ENVIRONMENT ? &policy->env : &policy->memfd,
			    issued->credentials[i].name);
}
