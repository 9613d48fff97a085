#include "keystore/terms/providers.h"

#include <fnmatch.h>
#include <stdio.h>

const struct provider providers[] = {
	{
		.name = "Anthropic",
		.variables = "ANTHROPIC_API_KEY,ANTHROPIC_AUTH_TOKEN,CLAUDE_CODE_OAUTH_TOKEN",
		.prefixes = "sk-ant-",
		.admin_variables = "ANTHROPIC_ADMIN_KEY,ANTHROPIC_ADMIN_API_KEY",
		.admin_prefixes = "sk-ant-admin",
		.hosts = "api.anthropic.com",
		.header = "x-api-key",
		.meter = "anthropic",
		.model_api = true,
		.base_url_variable = "ANTHROPIC_BASE_URL",
		.credential_routes =
			"* /v1/organizations/**,* /v1/oauth/**,* /api/oauth/*/create_api_key",
		.console = "https://console.anthropic.com/settings/keys",
	},
	{
		.name = "OpenAI",
		.variables = "OPENAI_API_KEY,CODEX_API_KEY",
		.prefixes = "sk-proj-,sk-svcacct-",
		.admin_variables = "OPENAI_ADMIN_KEY",
		.admin_prefixes = "sk-admin-",
		.hosts = "api.openai.com",
		.other_hosts = "us.api.openai.com,eu.api.openai.com,ae.api.openai.com,"
			       "au.api.openai.com,in.api.openai.com,jp.api.openai.com",
		.meter = "openai",
		.model_api = true,
		.base_url_variable = "OPENAI_BASE_URL,OPENAI_API_BASE",
		.credential_routes = "* /v1/organization/**,* /v1/realtime/client_secrets,"
				     "* /v1/realtime/*sessions,* /v1/chatkit/sessions",
		.console = "https://platform.openai.com/api-keys",
	},
	{
		.name = "Gemini",
		.variables = "GEMINI_API_KEY,GOOGLE_API_KEY,GOOGLE_GENERATIVE_AI_API_KEY",
		.hosts = "generativelanguage.googleapis.com",
		.header = "x-goog-api-key",
		.query = "key",
		.meter = "gemini",
		.model_api = true,
		.base_url_variable = "GOOGLE_GEMINI_BASE_URL",
		.credential_routes = "* /*/auth_tokens,* /*/authTokens*",
		.console = "https://aistudio.google.com/apikey",
	},
	{
		.name = "OpenRouter",
		.variables = "OPENROUTER_API_KEY",
		.prefixes = "sk-or-",
		.admin_variables = "OPENROUTER_MANAGEMENT_KEY,OPENROUTER_PROVISIONING_KEY",
		.hosts = "openrouter.ai",
		.meter = "openrouter",
		.model_api = true,
		.base_url_variable = "OPENROUTER_BASE_URL",
		.credential_routes = "* /api/v1/keys,* /api/v1/keys/**,* /api/v1/auth/keys,"
				     "* /api/v1/auth/keys/**",
		.console = "https://openrouter.ai/settings/keys",
	},
	{
		.name = "Groq",
		.variables = "GROQ_API_KEY",
		.prefixes = "gsk_",
		.hosts = "api.groq.com",
		.meter = "openai",
		.model_api = true,
		.base_url_variable = "GROQ_BASE_URL",
		.console = "https://console.groq.com/keys",
	},
	{
		.name = "Mistral",
		.variables = "MISTRAL_API_KEY",
		.hosts = "api.mistral.ai",
		.meter = "openai",
		.model_api = true,
		.console = "https://console.mistral.ai/api-keys",
	},
	{
		.name = "DeepSeek",
		.variables = "DEEPSEEK_API_KEY",
		.hosts = "api.deepseek.com",
		.meter = "openai",
		.model_api = true,
		.base_url_variable = "DEEPSEEK_API_BASE",
		.console = "https://platform.deepseek.com/api_keys",
	},
	{
		.name = "xAI",
		.variables = "XAI_API_KEY",
		.prefixes = "xai-",
		.hosts = "api.x.ai",
		.meter = "openai",
		.model_api = true,
		.console = "https://console.x.ai",
	},
	{
		.name = "Together",
		.variables = "TOGETHER_API_KEY",
		.hosts = "api.together.xyz,api.together.ai",
		.meter = "openai",
		.model_api = true,
		.base_url_variable = "TOGETHER_BASE_URL",
		.console = "https://api.together.ai/settings/api-keys",
	},
	{
		.name = "GitHub",
		.variables = "GITHUB_TOKEN,GH_TOKEN,GITHUB_PAT,GITHUB_PERSONAL_ACCESS_TOKEN",
		.prefixes = "ghp_,github_pat_,gho_,ghu_,ghs_",
		.admin_variables = "GITHUB_APP_PRIVATE_KEY",
		.hosts = "api.github.com,github.com,uploads.github.com",
		.base_url_variable = "GITHUB_API_URL,GH_HOST",
		.credential_routes =
			"POST /user/keys,POST /user/gpg_keys,POST /user/ssh_signing_keys,"
			"POST /repos/*/*/keys,POST /repositories/*/keys,"
			"POST /app/installations/*/access_tokens,* /applications/**,"
			"* /authorizations,* /authorizations/**,POST /app-manifests/**,"
			"POST /**/actions/runners/*-token,"
			"POST /**/actions/runners/generate-jitconfig,* /copilot_internal/**,"
			"* /login/**",
		.console = "https://github.com/settings/tokens",
	},
	{
		.name = "GitLab",
		.variables = "GITLAB_TOKEN,GITLAB_ACCESS_TOKEN,GITLAB_PRIVATE_TOKEN",
		.hosts = "gitlab.com",
		.header = "private-token",
		.query = "private_token",
		.base_url_variable = "GITLAB_HOST,GITLAB_URL",
		.credential_routes =
			"POST /api/**/*_tokens*,POST /api/**/*_tokens/**,"
			"POST /api/**/*keys*,* /api/**/variables*,* /api/**/variables/**,"
			"* /api/**/triggers*,* /api/**/triggers/**,POST /api/*/user/runners*,"
			"POST /api/**/reset_*_token*,* /oauth/**,* /jwt/**",
		.console = "https://gitlab.com/-/user_settings/personal_access_tokens",
	},
	{
		.name = "npm",
		.variables = "NPM_TOKEN,NODE_AUTH_TOKEN",
		.hosts = "registry.npmjs.org",
		.base_url_variable = "NPM_CONFIG_REGISTRY,npm_config_registry",
		.credential_routes = "* /-/npm/v1/tokens,* /-/npm/v1/tokens/**,* /-/user/**,"
				     "* /-/v1/login,POST /-/npm/v1/user,* /-/npm/v1/oidc/**",
		.console = "https://www.npmjs.com/settings/~/tokens",
	},
	{
		.name = "PyPI",
		.variables = "PYPI_TOKEN,PYPI_API_TOKEN",
		.prefixes = "pypi-AgEIcHlwaS5vcmc", /* the encoded part names pypi.org */
		.hosts = "upload.pypi.org",
		.console = "https://pypi.org/manage/account/",
	},
	{
		.name = "Hugging Face",
		.variables = "HF_TOKEN,HUGGING_FACE_HUB_TOKEN,HUGGINGFACEHUB_API_TOKEN",
		.prefixes = "hf_",
		.hosts = "huggingface.co",
		.base_url_variable = "HF_ENDPOINT",
		.credential_routes = "* /api/**/jwt,* /api/**/xet-write-token/**,* /oauth/**,"
				     "* /settings/**",
		.console = "https://huggingface.co/settings/tokens",
	},
	{
		/* Other services' keys also begin with sk_live_ and sk_test_. */
		.name = "Stripe",
		.variables = "STRIPE_SECRET_KEY,STRIPE_API_KEY",
		.prefixes = "rk_live_,rk_test_",
		.hosts = "api.stripe.com,files.stripe.com",
		.credential_routes =
			"POST /v1/ephemeral_keys,POST /v1/webhook_endpoints,"
			"* /v1/apps/secrets/**,POST /v1/accounts/*/login_links,"
			"POST /v1/account_sessions,POST /v1/terminal/connection_tokens",
		.console = "https://dashboard.stripe.com/apikeys",
	},
	{
		.name = "Slack",
		.variables = "SLACK_BOT_TOKEN,SLACK_USER_TOKEN,SLACK_TOKEN,SLACK_API_TOKEN",
		.prefixes = "xoxb-,xoxp-",
		.hosts = "slack.com,www.slack.com,files.slack.com",
		.credential_routes = "* /api/oauth.*,* /api/openid.*,* /api/tooling.tokens.*,"
				     "* /api/apps.manifest.create",
		.console = "https://api.slack.com/apps",
	},
	{
		.name = "SendGrid",
		.variables = "SENDGRID_API_KEY",
		.hosts = "api.sendgrid.com",
		.credential_routes = "* /v3/api_keys,* /v3/api_keys/**,POST /v3/teammates,"
				     "POST /v3/subusers",
		.console = "https://app.sendgrid.com/settings/api_keys",
	},
	{
		.name = "Linear",
		.variables = "LINEAR_API_KEY",
		.prefixes = "lin_api_",
		.hosts = "api.linear.app",
		.auth = "header:Authorization",
		.console = "https://linear.app/settings/account/security",
	},
	{
		.name = "Notion",
		.variables = "NOTION_TOKEN,NOTION_API_KEY",
		.prefixes = "ntn_",
		.hosts = "api.notion.com",
		.credential_routes = "* /v1/oauth/**",
		.console = "https://www.notion.so/profile/integrations",
	},
	{
		.name = "AWS",
		.variables = "AWS_SECRET_ACCESS_KEY",
		.hosts = "*.amazonaws.com",
		.auth = "aws",
		.base_url_variable = "AWS_ENDPOINT_URL",
		.console = "https://console.aws.amazon.com/iam/home#/security_credentials",
	},
	{0},
};

/* Whether text matches an item of the list, each taken as a shell pattern with ending added. */
static bool list_matches(const char *list, const char *ending, const char *text)
{
	char pattern[128];

	for (size_t len = 0; list && *list; list += len + (list[len] == ',')) {
		len = strcspn(list, ",");
		if (*list != '*' && *list != *text)
			continue;
		snprintf(pattern, sizeof pattern, "%.*s%s", (int)len, list, ending);
		if (fnmatch(pattern, text, 0) == 0)
			return true;
	}
	return false;
}

const struct provider *provider_of_host(const char *host)
{
	for (const struct provider *at = providers; at->name; at++)
		if (list_matches(at->hosts, "", host) || list_matches(at->other_hosts, "", host))
			return at;
	return NULL;
}

const struct provider *provider_named(const char *name)
{
	for (const struct provider *at = providers; at->name; at++)
		if (strcasecmp(at->name, name) == 0)
			return at;
	return NULL;
}

const struct provider *provider_of_variable(const char *name)
{
	for (const struct provider *at = providers; at->name; at++)
		if (list_matches(at->variables, "", name) ||
		    list_matches(at->admin_variables, "", name))
			return at;
	return NULL;
}

const struct provider *provider_of_value(const char *value)
{
	for (const struct provider *at = providers; at->name; at++)
		if (list_matches(at->prefixes, "*", value) ||
		    list_matches(at->admin_prefixes, "*", value))
			return at;
	return NULL;
}

bool provider_key_is_admin(const char *name, const char *value)
{
	for (const struct provider *at = providers; at->name; at++)
		if (list_matches(at->admin_variables, "", name) ||
		    list_matches(at->admin_prefixes, "*", value))
			return true;
	return false;
}
