/* Key files: at least 32 random bytes or characters, that only their owner can reach. */
#include <ctype.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/io.h"
#include "keystore/custody/slot_keys.h"

enum { KEY_FILE_MIN = 32, KEY_FILE_MAX = 64 * 1024, KEY_FILE_DIGITS = 64 };

static const char *credentials_directory(void)
{
	const char *directory = getenv("CREDENTIALS_DIRECTORY");
	return directory && *directory ? directory : NULL;
}

const char *key_file_given(struct arena *arena)
{
	const char *path = getenv("VAULT_KEY_FILE");

	if (path && *path)
		return path;
	if (!credentials_directory())
		return NULL;
	path = arena_printf(arena, "%s/vault-key", credentials_directory());
	return access(path, F_OK) == 0 ? path : NULL;
}

static int check_private(int fd, const char *path, struct error *err)
{
	/* systemd lets a service read a credential through an ACL, which shows as a group bit. */
	bool is_credential =
		credentials_directory() && path_is_within(path, credentials_directory());
	mode_t others = (S_IRWXG | S_IRWXO) & ~(mode_t)(is_credential ? S_IRGRP : 0);
	struct stat file;

	if (fstat(fd, &file) < 0 || !S_ISREG(file.st_mode))
		return fail(err, EINVAL, "the key file %s is not a regular file; name one that is",
			    path);
	if (file.st_mode & others)
		return fail(err, EPERM, "other users can reach the key file %s; `chmod 600` it",
			    path);
	return 0;
}

int key_file_key(const char *path, struct secret **out, struct error *err)
{
	AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	AUTO(buffer) contents = {0};

	if (fd < 0)
		return fail(
			err, errno,
			"cannot read the key file %s: %m; set VAULT_KEY_FILE to where it is now",
			path);
	TRY(check_private(fd, path, err));
	int result = read_all(fd, KEY_FILE_MAX, &contents);
	if (result == -EFBIG)
		return fail(err, EFBIG, "the key file %s is over 64 KiB; check the path", path);
	if (result < 0)
		return fail(err, -result, "cannot read the key file %s: %s; check the path", path,
			    strerror(-result));
	/* Editors and CI systems add and drop final line endings. */
	size_t len = contents.len;
	while (len && isspace((unsigned char)contents.bytes[len - 1]))
		len--;
	if (contents.len < KEY_FILE_MIN || len < KEY_FILE_MIN / 2)
		return fail(err, EINVAL,
			    "the key file %s has under %d bytes; name a new path to have one made",
			    path, KEY_FILE_MIN);
	*out = slot_key_from(contents.bytes, len);
	return 0;
}

/* The store is lost without it, so both the file and its name reach the disk first. */
static int create_if_missing(const char *path, struct arena *arena, struct error *err)
{
	const char *directory = dirname(arena_strdup(arena, path));
	char *digits = arena_alloc(arena, KEY_FILE_DIGITS + 1, 1);

	TRY(make_directories(directory, 0700, err));
	AUTO_FD fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return errno == EEXIST ? 0 : fail(err, errno, "cannot create %s: %m", path);
	AUTO_FD parent = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	random_hex(digits, KEY_FILE_DIGITS + 1);
	digits[KEY_FILE_DIGITS] = '\n';
	if (write_all(fd, digits, KEY_FILE_DIGITS + 1) == 0 && fsync(fd) == 0 && fsync(parent) == 0)
		return 0;
	int result = fail(err, errno, "cannot write %s: %m", path);
	unlink(path);
	return result;
}

int key_file_make(const char *path, struct arena *arena, struct new_slot *out, struct error *err)
{
	TRY(create_if_missing(path, arena, err));
	TRY(key_file_key(path, &out->key, err));
	AUTO_FREE char *real = realpath(path, NULL);
	if (!real)
		return fail(err, errno, "cannot find the real path of %s: %m", path);
	out->slot = (struct slot){.id = slot_id_of(arena, out->key),
				  .kind = KEY_FILE_SLOT,
				  .parameters = slot_parameters_here(arena, real)};
	return 0;
}
