#include "keystore/sealed/presence.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/io.h"

static int open_directory(struct store *store, struct error *err)
{
	if (store->presence >= 0)
		return 0;

	TRY(make_directories(store->directory, 0700, err));
	store->presence = open(store->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return store->presence < 0 ? fail(err, errno, "cannot open %s: %m", store->directory) : 0;
}

static int lock_byte(struct store *store, int command, const char *task, struct flock *lock,
		     struct error *err)
{
	/* A directory takes only read locks, and only asking for a write lock finds one. */
	*lock = (struct flock){.l_type = command == F_OFD_GETLK ? F_WRLCK : F_RDLCK,
			       .l_start = strtoll(task, NULL, 16),
			       .l_len = 1};
	TRY(open_directory(store, err));
	if (fcntl(store->presence, command, lock) < 0)
		return fail(err, errno, "cannot lock %s: %m; keep the store on a local disk",
			    store->directory);
	return 0;
}

int presence_claim(struct store *store, const char *task, struct error *err)
{
	strings_add(&store->arena, &store->claimed, task);
	return lock_byte(store, F_OFD_SETLK, task, &(struct flock){0}, err);
}

int presence_is_claimed(struct store *store, const char *task, struct error *err)
{
	struct flock lock;

	TRY(lock_byte(store, F_OFD_GETLK, task, &lock, err));
	return lock.l_type != F_UNLCK || strings_contain(&store->claimed, task);
}

int presence_place(struct store *store, const char **out, struct error *err)
{
	AUTO(buffer) boot = {0};
	struct stat pids, directory;

	if (!store->place) {
		TRY(open_directory(store, err));
		TRY(read_file("/proc/sys/kernel/random/boot_id", 64, &boot, err));
		if (stat("/proc/self/ns/pid", &pids) < 0 || fstat(store->presence, &directory) < 0)
			return fail(err, errno, "cannot tell this pid namespace: %m; mount /proc");
		store->place = arena_printf(&store->arena, "%.13s %jx %jx", buffer_text(&boot),
					    (uintmax_t)pids.st_ino, (uintmax_t)directory.st_ino);
	}
	*out = store->place;
	return 0;
}
