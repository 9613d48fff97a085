#include "vault/support/policy_edit.h"

#include "base/io.h"

enum { POLICY_FILE_MAX = 256 * 1024 };

#define UTF8_MARK "\xef\xbb\xbf"

static int check_option_name(const char *name, struct error *err)
{
	return option_find(policy_options, name)
		       ? 0
		       : fail(err, EINVAL, "expected an option's name, such as cap");
}

const struct option_spec policy_edit_options[] = {
	{"policy", OPTION_TEXT, offsetof(struct policy_edit, file), "FILE",
	 "The whole policy, as JSON; - is standard input"},
	{"unset", OPTION_LIST, offsetof(struct policy_edit, unset), "OPTION",
	 "Take this option out of the policy", check_option_name},
	{0},
};

static void overlay(struct policy *policy, const struct policy *changes)
{
	for (const struct option_spec *option = policy_options; option->name; option++)
		if (option_is_set(option, changes))
			option_copy(option, policy, changes);
}

static int read_policy(const char *path, struct arena *arena, struct policy *out, struct error *err)
{
	AUTO(buffer) text = {0};
	json_auto_t *object = NULL;

	if (!equal(path, "-"))
		TRY(read_file(path, POLICY_FILE_MAX, &text, err));
	else if (read_all(STDIN_FILENO, POLICY_FILE_MAX, &text) < 0)
		return fail(err, EFBIG,
			    "cannot read a policy of at most 256 KiB from standard input");
	if (starts_with(buffer_text(&text), UTF8_MARK))
		buffer_consume(&text, strlen(UTF8_MARK));
	if (json_parse(text.bytes, text.len, &object, err) < 0 ||
	    options_from_json(policy_options, out, object, arena, err) < 0)
		return fail_within(err, "the policy is left as it was");
	return 0;
}

int policy_edit_prepare(struct policy_edit *edit, struct arena *arena, struct error *err)
{
	struct policy written = {0};

	if (edit->file)
		TRY(read_policy(edit->file, arena, &written, err));
	overlay(&written, &edit->flags);
	edit->flags = written;
	return policy_resolve_paths(&edit->flags, arena, err);
}

void policy_edit_apply(const struct policy_edit *edit, struct policy *policy)
{
	if (edit->file)
		*policy = (struct policy){0};
	FOR_EACH_STRING (name, &edit->unset)
		option_copy(option_find(policy_options, name), policy, &(struct policy){0});
	overlay(policy, &edit->flags);
}
