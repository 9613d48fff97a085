#include "injector/presets/presets.h"

#include "injector/presets/table.h"

static const struct preset *preset_of(const char *program)
{
	for (const struct preset *preset = presets; preset->command; preset++)
		if (equal(preset->command, basename(program)))
			return preset;
	return NULL;
}

void preset_default_options(const char *program, struct policy *policy)
{
	const struct preset *preset = preset_of(program);
	if (!preset)
		return;
	if (!policy->home)
		policy->home = "agent";
	if (preset->makes_sandboxes && !policy->allow_userns.set)
		policy->allow_userns = amount_of(true);
}

/* A JSON string is also a TOML one. */
static const char *quote(const char *text, struct arena *arena)
{
	json_auto_t *string = json_text(text);
	AUTO(buffer) quoted = {0};
	json_append(&quoted, string);
	return arena_strdup(arena, buffer_text(&quoted));
}

static struct sandbox_file fill_in(const struct preset_file *file, const char *workspace,
				   struct arena *arena)
{
	const char *text = file->text;
	const char *mark = strstr(text, PRESET_WORKSPACE);
	if (mark)
		text = arena_printf(arena, "%.*s%s%s", (int)(mark - text), text,
				    quote(workspace, arena), mark + strlen(PRESET_WORKSPACE));
	return (struct sandbox_file){.path = file->path, .bytes = text, .len = strlen(text)};
}

static void add_all(struct strings *list, const char *const *items, struct arena *arena)
{
	for (; *items; items++)
		strings_add(arena, list, *items);
}

static void add_part(struct preset_setup *setup, const struct preset_part *part,
		     const char *workspace, struct arena *arena)
{
	add_all(&setup->argv, part->arguments, arena);
	add_all(&setup->environment, part->variables, arena);
	if (part->file.path)
		*ARENA_PUSH(arena, setup->files, setup->file_count) =
			fill_in(&part->file, workspace, arena);
	if (part->home_file.path)
		*ARENA_PUSH(arena, setup->home_files, setup->home_file_count) =
			fill_in(&part->home_file, workspace, arena);
}

struct preset_setup preset_set_up(const char *const *argv, const struct policy *policy,
				  const char *workspace, struct arena *arena)
{
	struct preset_setup setup = {0};
	const struct preset *preset = preset_of(argv[0]);

	strings_add(arena, &setup.argv, argv[0]);
	if (preset)
		add_part(&setup, &preset->always, workspace, arena);
	if (preset && !amount_or(policy->soft_cap, false))
		add_part(&setup, &preset->hard_cap, workspace, arena);
	add_all(&setup.argv, argv + 1, arena);
	return setup;
}

static bool has_token(const struct preset_token *tokens, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (equal(tokens[i].name, name))
			return true;
	return false;
}

static void add_alias(const struct preset *preset, const struct preset_token *tokens, size_t count,
		      struct strings *environment, struct arena *arena)
{
	if (!preset || !preset->token || has_token(tokens, count, preset->token_alias))
		return;
	for (size_t i = 0; i < count; i++)
		if (tokens[i].value && equal(tokens[i].name, preset->token))
			strings_add(
				arena, environment,
				arena_printf(arena, "%s=%s", preset->token_alias, tokens[i].value));
}

/*
 * git reads no token variable, so a helper hands it over. echo is built into the shell, which
 * keeps the token out of argv. Secrets' names are shell identifiers.
 */
static const char *git_helper(const struct preset_token *token, struct arena *arena)
{
	const char *password = token->value
				       ? arena_printf(arena, "$%s", token->name)
				       : arena_printf(arena, "$(cat \"$%s_FILE\")", token->name);
	return arena_printf(arena,
			    "!echo username=x-access-token; echo \"password=%s\"; :", password);
}

static void add_git_helpers(const struct preset_token *tokens, size_t count,
			    struct strings *environment, struct arena *arena)
{
	size_t added = 0;
	for (size_t i = 0; i < count; i++) {
		FOR_EACH_STRING (host, tokens[i].hosts) {
			/* Only the host's own loopback may be plain HTTP, so name no scheme there.
			 */
			const char *scheme = starts_with(host, "localhost:") ? "" : "https://";
			strings_add(arena, environment,
				    arena_printf(arena, "GIT_CONFIG_KEY_%zu=credential.%s%s.helper",
						 added, scheme, host));
			strings_add(arena, environment,
				    arena_printf(arena, "GIT_CONFIG_VALUE_%zu=%s", added++,
						 git_helper(&tokens[i], arena)));
		}
	}
	if (added)
		strings_add(arena, environment, arena_printf(arena, "GIT_CONFIG_COUNT=%zu", added));
}

void preset_add_token_variables(const char *program, const struct preset_token *tokens,
				size_t count, struct strings *environment, struct arena *arena)
{
	add_alias(preset_of(program), tokens, count, environment, arena);
	add_git_helpers(tokens, count, environment, arena);
}
