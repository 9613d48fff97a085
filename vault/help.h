/* Help, made from the command table. */
#pragma once

#include "vault/command.h"

/* Lists the commands whose first word is family, or all of them if it is NULL. */
void help_overview(const char *family);
void help_command(const struct command *command);

/* The name that was most likely meant, or NULL if none is close. */
const char *help_suggest(const char *typed);
