#include "vault/support/values.h"

#include "base/text.h"
#include "injector/redact/masker.h"
#include "keystore/custody/prompt.h"
#include "vault/support/aws_value.h"

int value_read(const char *name, struct secret **out, struct error *err)
{
	AUTO_FREE char *question = xasprintf("Value of %s (not shown): ", name);
	return prompt_or_read(question, out, err);
}

int value_prepare(const struct binding *binding, struct secret **value, struct error *err)
{
	if (binding_uses(binding, "aws"))
		TRY(aws_value_complete(value, err));
	return binding_check_value(binding, *value, err);
}

bool value_is_too_short(const struct binding *binding, size_t len)
{
	return !binding->plain && !binding_is_dynamic(binding) && len < MASK_MIN_LENGTH;
}

void value_warn_if_short(const char *name, const struct binding *binding, size_t len)
{
	if (value_is_too_short(binding, len))
		notice("warning: %s is too short to mask (under %d bytes), so output will show it",
		       name, MASK_MIN_LENGTH);
}

const char *binding_describe(const char *name, const struct binding *binding, struct arena *arena)
{
	switch (binding_kind(binding)) {
	case ENTRY_PLAIN:
		return "a plain setting: every task gets it, unmasked";
	case ENTRY_ADMIN:
		return "an administrative key: no task can be given it";
	case ENTRY_RAW:
		return arena_printf(arena, "raw: only a task with --env %s gets it, and sees it",
				    name);
	default:
		return arena_printf(arena, "bound to %s%s%s: tasks get a token",
				    strings_join(arena, &binding->hosts, ", "),
				    binding->meter ? ", metered as " : "",
				    binding->meter ? binding->meter : "");
	}
}
