/*
 * Where slot keys come from. For each kind, KIND_make() prepares a new slot and its key for
 * slot_add(), and KIND_key() finds the key again.
 */
#pragma once

#include "keystore/slots.h"

#define KEY_FILE_SLOT "key-file"
#define PASSPHRASE_SLOT "passphrase"
#define RECOVERY_SLOT "recovery"
#define KEYRING_SLOT "keyring"
#define INVITATION_SLOT "invitation"

/* Starts as {0}. */
struct new_slot {
	struct slot slot;
	struct secret *key;
};

void new_slot_cleanup(struct new_slot *made);

/* Parameters are a word for people (the machine, or the hash), a space, and the slot's detail. */
const char *slot_detail(const struct slot *slot);
/* For a slot that belongs to this machine. */
const char *slot_parameters_here(struct arena *arena, const char *detail);

/* A slot key from material that is too random to guess. */
struct secret *slot_key_from(const void *material, size_t len) NEVER_NULL;
/* A slot's id comes from its key, so the key finds its slot at once. */
const char *slot_id_of(struct arena *arena, const struct secret *key);

/* Creates the file if it is missing. */
int key_file_make(const char *path, struct arena *arena, struct new_slot *out, struct error *err);
/* Refuses a file that other users can reach. */
int key_file_key(const char *path, struct secret **out, struct error *err);
/* $VAULT_KEY_FILE, or else the systemd credential "vault-key" if there is one, or else NULL. */
const char *key_file_given(struct arena *arena);

int passphrase_make(const struct secret *passphrase, struct arena *arena, struct new_slot *out,
		    struct error *err);
int passphrase_key(const struct slot *slot, const struct secret *passphrase, struct secret **out,
		   struct error *err);

/* Returns the text to be written down. */
const char *recovery_make(struct arena *arena, struct new_slot *out);
/* NULL if the text is not in the form of a recovery key. */
struct secret *recovery_key(const struct secret *typed);

/*
 * Enrolling a machine. Its request is a public key made from its own slot key. The invitation is
 * the key of a slot for one use, sealed to that public key. Neither text is secret.
 */
const char *invitation_request(const struct secret *own_key, struct arena *arena);
int invitation_make(const char *request, struct arena *arena, struct new_slot *out,
		    const char **invitation, struct error *err);
int invitation_key(const char *invitation, const struct secret *own_key, struct secret **out,
		   struct error *err);

/*
 * The Secret Service. These fail with ENXIO where none answers, with EACCES while it is locked,
 * and with ENOKEY if it lacks the key. With may_ask it may show its own dialog to unlock.
 */
int keyring_make(struct arena *arena, struct new_slot *out, struct error *err);
int keyring_key(const struct slot *slot, bool may_ask, struct secret **out, struct error *err);
int keyring_forget(const struct slot *slot, struct error *err);
