#include "vault/support/backup_file.h"

#include <fcntl.h>

#include "keystore/backup.h"
#include "vault/support/progress.h"

static int cannot_write(const char *path, struct error *err)
{
	if (errno == EEXIST)
		return fail(err, EEXIST, "%s exists; choose another name, or remove it first",
			    path);
	return fail(err, errno, "cannot write %s: %m; check the directory and its free space",
		    path);
}

static int fill(struct store *store, FILE *file, const char *path, struct error *err)
{
	int result = store_back_up(store, file, progress_begin("Backing up"), err);

	progress_end();
	if (result >= 0 && (fflush(file) != 0 || ferror(file) || fsync(fileno(file)) < 0))
		return cannot_write(path, err);
	return result;
}

int backup_file_write(struct store *store, const char *path, struct error *err)
{
	AUTO_FREE char *draft = xasprintf("%s.XXXXXX", path);
	int fd = mkostemp(draft, O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

	if (!file)
		return cannot_write(path, err);
	int result = fill(store, file, path, err);
	if (result >= 0 &&
	    (renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) < 0 || fsync(fd) < 0))
		result = cannot_write(path, err);
	fclose(file);
	unlink(draft);
	return result;
}
