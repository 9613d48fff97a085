/*
 * Builds the task's root. One tmpfs holds the root's own entries and, beside them, the fresh
 * directories, so that a single size bounds them all.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "base/io.h"
#include "injector/sandbox/helper/helper.h"
#include "injector/sandbox/helper/mounts.h"
#include "injector/sandbox/paths.h"

/* Any host directory would do: every source is already open when the tmpfs hides it. */
#define STAGE "/dev"

enum { BYTES_PER_INODE = 4096, SPARE_INODES = 4096 };

struct site {
	const struct layout *layout;
	int stage;
	int root;
};

static unsigned attributes_of(enum mount_kind kind)
{
	bool writable = kind == MOUNT_WRITE || kind == MOUNT_KEPT;

	return MOUNT_ATTR_NOSUID | (kind == MOUNT_DEVICE ? 0 : MOUNT_ATTR_NODEV) |
	       (writable ? 0 : MOUNT_ATTR_RDONLY);
}

int open_sources(const struct blueprint *blueprint, int *trees, struct error *err)
{
	const int *owned = blueprint->owned_trees;

	FOR_EACH_MOUNT (entry, &blueprint->layout) {
		int *tree = trees++;
		*tree = -1;
		if (!entry->source || entry->kind == MOUNT_LINK)
			continue;
		*tree = entry->as_owner
				? *owned++
				: tree_copy(AT_FDCWD, entry->source, attributes_of(entry->kind));
		if (*tree < 0)
			return fail(err, errno, "sandbox files: cannot show %s: %m", entry->source);
	}
	return 0;
}

/* A kept home is the task's to change, so a link or file may stand where a directory belongs. */
static int make_directory(int parent, const char *name)
{
	int directory = open_without_links(parent, name, O_PATH | O_DIRECTORY);

	if (directory >= 0)
		return directory;
	if (errno == ENOTDIR)
		unlinkat(parent, name, 0);
	if (mkdirat(parent, name, 0755) < 0 && errno != EEXIST)
		return -1;
	return open_without_links(parent, name, O_PATH | O_DIRECTORY);
}

/* Opens the directory that holds path, making it and its own parents if need be. */
static int make_parent(int root, const char *path)
{
	AUTO(arena) arena = {0};
	const char *parent = path_parent(&arena, path);
	int directory =
		open_without_links(root, parent[1] ? parent + 1 : ".", O_PATH | O_DIRECTORY);

	if (directory >= 0 || !parent[1])
		return directory;
	AUTO_FD above = make_parent(root, parent);
	return above < 0 ? -1 : make_directory(above, path_name(parent));
}

/* Leaves alone a file that is there. */
static int make_file(int root, const char *path, mode_t mode, const void *bytes, size_t len)
{
	AUTO_FD parent = make_parent(root, path);

	if (parent < 0)
		return -1;
	AUTO_FD file =
		openat(parent, path_name(path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (file < 0)
		return errno == EEXIST ? 0 : -1;
	return write_all(file, bytes, len) < 0 ? -1 : 0;
}

static int make_directory_at(int root, const char *path)
{
	AUTO_FD parent = make_parent(root, path);

	return parent < 0 ? -1 : make_directory(parent, path_name(path));
}

/* No mount point is ever made among the host's files. */
static int open_mount_point(const struct site *site, const char *path, bool directory)
{
	if (layout_access_above(site->layout, path) == ACCESS_NONE) {
		if (directory)
			return make_directory_at(site->root, path);
		if (make_file(site->root, path, 0400, NULL, 0) < 0)
			return -1;
	}
	return open_without_links(site->root, path + 1, O_PATH);
}

/* Closes the tree. */
static int place_tree(const struct site *site, const char *path, int tree)
{
	AUTO_FD owned = tree;
	struct stat status;

	if (owned < 0 || fstat(owned, &status) < 0)
		return -1;
	AUTO_FD target = open_mount_point(site, path, S_ISDIR(status.st_mode));
	return target < 0 ? -1 : tree_attach(tree, target);
}

static int fresh_tree(const struct site *site, const struct mount *entry)
{
	AUTO_FREE char *name = xasprintf("%td", entry - site->layout->mounts);

	return mkdirat(site->stage, name, 0700) < 0 ? -1 : tree_copy(site->stage, name, 0);
}

static int place_file_system(const struct site *site, const char *path, const char *type,
			     const char *options)
{
	AUTO_FD target = open_mount_point(site, path, true);
	AUTO_FREE char *staged = xasprintf(STAGE "/root%s", path);

	return target < 0 ? -1 : mount(type, staged, type, MS_NOSUID | MS_NOEXEC, options);
}

static int place_link(const struct site *site, const struct mount *entry)
{
	AUTO_FD parent = make_parent(site->root, entry->path);

	if (parent < 0)
		return -1;
	if (symlinkat(entry->source, parent, path_name(entry->path)) == 0)
		return 0;
	/* In a kept home, the link of an earlier task. */
	unlinkat(parent, path_name(entry->path), 0);
	return symlinkat(entry->source, parent, path_name(entry->path)) < 0 && errno != EEXIST ? -1
											       : 0;
}

static int place_cover(const struct site *site, const struct mount *entry)
{
	if (cover(site->root, entry) == 0)
		return 0;
	/* What is out of our reach is out of the task's, unless it can change the way there. */
	return errno == EACCES && layout_access_above(site->layout, entry->path) == ACCESS_READ
		       ? 0
		       : -1;
}

static int place_file(const struct site *site, const struct mount *entry)
{
	if (layout_access_above(site->layout, entry->path) == ACCESS_NONE)
		return make_file(site->root, entry->path, 0444, entry->bytes, entry->len);
	AUTO_FREE char *path = stand_in_path(entry);
	if (make_file(site->root, path, 0444, entry->bytes, entry->len) < 0)
		return -1;
	return place_cover(site, entry);
}

static int place(const struct site *site, const struct mount *entry, int tree)
{
	switch (entry->kind) {
	case MOUNT_LINK:
		return place_link(site, entry);
	case MOUNT_FRESH:
		return place_tree(site, entry->path, fresh_tree(site, entry));
	case MOUNT_PROC:
		return place_file_system(site, entry->path, "proc", NULL);
	case MOUNT_TERMINALS:
		return place_file_system(site, entry->path, "devpts", "ptmxmode=0666,max=256");
	case MOUNT_SEED:
		return make_file(site->root, entry->path, 0600, entry->bytes, entry->len);
	case MOUNT_FILE:
		return place_file(site, entry);
	case MOUNT_PIN:
	case MOUNT_PROTECT:
	case MOUNT_MASK:
		return place_cover(site, entry);
	default:
		return place_tree(site, entry->path, tree);
	}
}

static int fail_to_place(const struct mount *entry, struct error *err)
{
	if (entry->kind == MOUNT_PROC && errno == EPERM)
		return fail(err, EPERM,
			    "sandbox files: cannot mount a fresh /proc, because parts of this one "
			    "are masked; start the container with --security-opt "
			    "systempaths=unconfined (Docker) or unmask=ALL (Podman)");
	return fail(err, errno, "sandbox files: cannot set up %s: %m", entry->path);
}

static int mount_stage(int64_t size, struct error *err)
{
	AUTO_FREE char *options = xasprintf("mode=0755,size=%" PRId64 ",nr_inodes=%" PRId64, size,
					    size / BYTES_PER_INODE + SPARE_INODES);

	if (mount("vault", STAGE, "tmpfs", MS_NOSUID | MS_NODEV, options) < 0 ||
	    mkdir(STAGE "/root", 0755) < 0 ||
	    mount(STAGE "/root", STAGE "/root", NULL, MS_BIND, NULL) < 0)
		return fail_in_namespace(err, "mount a tmpfs");
	return 0;
}

int enter_root(const struct blueprint *blueprint, int *trees, struct error *err)
{
	TRY(mount_stage(blueprint->scratch_size, err));
	AUTO_FD stage = open(STAGE, O_PATH | O_CLOEXEC);
	AUTO_FD root = open(STAGE "/root", O_PATH | O_CLOEXEC);
	const struct site site = {.layout = &blueprint->layout, .stage = stage, .root = root};

	AUTO_FD empty = make_directory_at(root, EMPTY_DIRECTORY);
	AUTO_FD secrets = make_directory_at(root, SANDBOX_SECRETS);
	if (empty < 0 || secrets < 0 || make_file(root, EMPTY_FILE, 0444, NULL, 0) < 0)
		return fail(err, errno, "sandbox files: cannot fill " SANDBOX_RUN ": %m");
	FOR_EACH_MOUNT (entry, site.layout)
		if (place(&site, entry, *trees++) < 0)
			return fail_to_place(entry, err);

	/* A mount of its own, which stays writable when the root is sealed. */
	AUTO_FD writable =
		open_tree(root, &SANDBOX_SECRETS[1], OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
	if (writable < 0 || fchdir(root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
	    umount2(".", MNT_DETACH) < 0)
		return fail(err, errno, "sandbox files: cannot leave the host's root: %m");
	return TAKE_FD(writable);
}

int seal_root(const struct blueprint *blueprint, struct error *err)
{
	struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};

	if (mount_setattr(AT_FDCWD, "/", 0, &read_only, sizeof read_only) < 0)
		return fail(err, errno, "sandbox files: cannot make the root read-only: %m");
	if (chdir(blueprint->workspace) < 0)
		return fail(err, errno, "sandbox files: cannot enter %s: %m", blueprint->workspace);
	return 0;
}
