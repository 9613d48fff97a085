/* Git's configuration files, read as git reads them. Pure. */
#pragma once

#include "base/buffer.h"
#include "base/strings.h"

enum { GIT_CONFIG_MAX = 1024 * 1024 };

struct git_setting {
	const char *key; /* "section.name" or "section.Subsection.name" */
	const char *value;
};

struct git_config {
	struct git_setting *settings;
	size_t count;
	bool malformed; /* after these settings */
};

struct git_config git_config_parse(struct arena *arena, const char *text, size_t len);
void git_config_append(struct buffer *out, const struct git_setting *setting);

/* Whether a task may set it: git runs no program and reads no other file because of it. */
bool git_setting_is_harmless(const struct git_setting *setting, bool in_submodule);
