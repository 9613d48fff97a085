#include "base/io.h"

#include <fcntl.h>
#include <fts.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/units.h"

enum { READ_STEP = 4096 };

int write_all(int fd, const void *bytes, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t wrote = write(fd, (const char *)bytes + done, len - done);
		if (wrote >= 0)
			done += (size_t)wrote;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
		else if (errno != EINTR)
			return negative(errno);
	}
	return 0;
}

int read_all(int fd, size_t limit, struct buffer *out)
{
	for (size_t total = 0; total <= limit;) {
		char *end = buffer_reserve(out, READ_STEP);
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, end, out->capacity - out->len - 1));
		if (got <= 0)
			return got < 0 ? negative(errno) : 0;
		buffer_extend(out, (size_t)got);
		total += (size_t)got;
	}
	return -EFBIG;
}

int read_file(const char *path, size_t limit, struct buffer *out, struct error *err)
{
	AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	int result = fd < 0 ? negative(errno) : read_all(fd, limit, out);

	if (result == -EFBIG)
		return fail(err, EFBIG, "%s is over %s; check that it is the right file", path,
			    format_limit(limit).text);
	if (result < 0)
		return fail(err, -result, "cannot read %s: %s", path, strerror(-result));
	return 0;
}

int make_directories(const char *path, mode_t mode, struct error *err)
{
	if (mkdir(path, mode) == 0 || errno == EEXIST)
		return 0;
	const char *slash = strrchr(path, '/');
	if (errno == ENOENT && slash && slash != path) {
		AUTO_FREE char *parent = xasprintf("%.*s", (int)(slash - path), path);
		TRY(make_directories(parent, mode, err));
		if (mkdir(path, mode) == 0 || errno == EEXIST)
			return 0;
	}
	return fail(err, errno, "cannot create the directory %s: %m", path);
}

int remove_tree(const char *path, struct error *err)
{
	FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_XDEV, NULL);
	int result = 0;

	for (const FTSENT *at; walk && result == 0 && (at = fts_read(walk));) {
		/* Tools leave directories that even their owner may not write. */
		if (at->fts_info == FTS_D)
			chmod(at->fts_accpath, S_IRWXU);
		else if (remove(at->fts_accpath) < 0 && errno != ENOENT)
			result = fail(err, errno, "cannot remove %s: %m; remove it by hand",
				      at->fts_path);
	}
	if (walk)
		fts_close(walk);
	return result;
}

int sealed_memfd(const char *name, const void *bytes, size_t len, struct error *err)
{
	const int seals = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE;
	AUTO_FD fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0 || write_all(fd, bytes, len) < 0 || lseek(fd, 0, SEEK_SET) < 0 ||
	    fchmod(fd, 0400) < 0 || fcntl(fd, F_ADD_SEALS, seals) < 0)
		return fail(err, errno, "cannot make a sealed memfd: %m");
	return TAKE_FD(fd);
}
