/* Trying the sandbox out, with no store and no secrets. */
#pragma once

#include "base/error.h"

/* Runs a shell script in a real sandbox around an empty directory, and returns its status. */
int sandbox_trial(const char *script, struct error *err);
