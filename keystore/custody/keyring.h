/*
 * `vault-keyring store|lookup|unlock|clear ITEM`. It is a program of its own so that the command
 * loads no GLib, and so that a service that hangs can be left behind. The key goes by standard
 * input or output.
 */
#pragma once

enum keyring_status { KEYRING_DONE, KEYRING_ABSENT = 3, KEYRING_LOCKED, KEYRING_MISSING };
