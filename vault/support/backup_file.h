/* Writing a backup so that the file appears whole or not at all. */
#pragma once

#include "keystore/store.h"

/* Never replaces a file. */
int backup_file_write(struct store *store, const char *path, struct error *err);
