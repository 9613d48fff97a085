#include "injector/presets/table.h"

#include "injector/sandbox/listener.h"

/* Claude Code remembers a key by its last 20 characters, which all tokens share. */
static const char claude_state[] =
	"{\n"
	"  \"hasCompletedOnboarding\": true,\n"
	"  \"customApiKeyResponses\": {\"approved\": [\"task-token-not-a-key\"]},\n"
	"  \"projects\": {" PRESET_WORKSPACE ": {\"hasTrustDialogAccepted\": true}}\n"
	"}\n";

/*
 * Codex's own provider wants a sign-in that leaves the key in a file; this one reads the variable.
 * Its commands may use the network, as the only one they can reach is the broker.
 */
static const char codex_config[] = "model_provider = \"vault\"\n"
				   "check_for_update_on_startup = false\n"
				   "\n"
				   "[model_providers.vault]\n"
				   "name = \"OpenAI through vault\"\n"
				   "base_url = \"https://api.openai.com/v1\"\n"
				   "env_key = \"OPENAI_API_KEY\"\n"
				   "\n"
				   "[sandbox_workspace_write]\n"
				   "network_access = true\n"
				   "\n"
				   "[projects." PRESET_WORKSPACE "]\n"
				   "trust_level = \"trusted\"\n";

/* The settings always name this file, which exists only under a hard cap. */
#define GEMINI_POLICY SANDBOX_RUN "/gemini-policy.toml"

static const char gemini_settings[] =
	"{\n"
	"  \"adminPolicyPaths\": [\"" GEMINI_POLICY "\"],\n"
	"  \"security\": {\"auth\": {\"selectedType\": \"gemini-api-key\"}},\n"
	"  \"general\": {\"enableAutoUpdate\": false, \"enableAutoUpdateNotification\": false},\n"
	"  \"privacy\": {\"usageStatisticsEnabled\": false}\n"
	"}\n";

static const char gemini_no_search[] = "[[rule]]\n"
				       "toolName = [\"google_web_search\", \"web_fetch\"]\n"
				       "decision = \"deny\"\n"
				       "priority = 999\n";

const struct preset presets[] = {
	{
		.command = "claude",
		.always.variables = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
		.always.home_file = {".claude.json", claude_state},
		.hard_cap.arguments = {"--disallowedTools=WebSearch"},
	},
	{
		.command = "codex",
		.makes_sandboxes = true,
		.token = "OPENAI_API_KEY",
		.token_alias = "CODEX_API_KEY",
		.always.home_file = {".codex/config.toml", codex_config},
		.hard_cap.arguments = {"-c", "web_search=\"disabled\""},
	},
	{
		.command = "gemini",
		.token = "GOOGLE_API_KEY",
		.token_alias = "GEMINI_API_KEY",
		.always.variables = {"GEMINI_CLI_TRUST_WORKSPACE=true"},
		.always.home_file = {".gemini/settings.json", gemini_settings},
		.hard_cap.file = {GEMINI_POLICY, gemini_no_search},
	},
	{0},
};
