#include "vault/support/backup_file.h"

#include <fcntl.h>
#include <libgen.h>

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

/* Claims the name first, since network file systems do not take RENAME_NOREPLACE. */
static int publish(const char *draft, const char *path, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(path);
	AUTO_FD directory = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int claim = directory < 0 ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (claim < 0)
		return cannot_write(path, err);
	close(claim);
	if (rename(draft, path) == 0 && fsync(directory) == 0)
		return 0;
	int result = cannot_write(path, err);
	unlink(path);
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
	fclose(file);
	if (result >= 0)
		result = publish(draft, path, err);
	unlink(draft);
	return result;
}
