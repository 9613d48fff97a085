#include "injector/sandbox/helper/mounts.h"

#include <sys/mount.h>

#include "injector/sandbox/paths.h"

int tree_copy(int directory, const char *path, unsigned attributes)
{
	const unsigned whole = AT_EMPTY_PATH | AT_RECURSIVE;
	struct mount_attr change = {.attr_set = attributes};
	AUTO_FD source = path[0] ? open_without_links(directory, path, O_PATH) : -1;

	if (path[0] && source < 0)
		return -1;
	AUTO_FD tree = open_tree(path[0] ? source : directory, "",
				 OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | whole);
	if (tree < 0 || (attributes && mount_setattr(tree, "", whole, &change, sizeof change) < 0))
		return -1;
	return TAKE_FD(tree);
}

int tree_attach(int tree, int target)
{
	return move_mount(tree, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

char *stand_in_path(const struct mount *mount)
{
	return xasprintf(COVERS "%s", mount->path);
}

static int covering_tree(int root, const struct mount *mount, int target)
{
	struct stat status;

	if (mount->kind == MOUNT_PIN || mount->kind == MOUNT_PROTECT)
		return tree_copy(target, "", mount->kind == MOUNT_PIN ? 0 : MOUNT_ATTR_RDONLY);
	if (mount->kind == MOUNT_FILE) {
		AUTO_FREE char *source = stand_in_path(mount);
		return tree_copy(root, source + 1, MOUNT_ATTR_RDONLY);
	}
	if (fstat(target, &status) < 0)
		return -1;
	const char *empty = S_ISDIR(status.st_mode) ? EMPTY_DIRECTORY : EMPTY_FILE;
	return tree_copy(root, empty + 1, MOUNT_ATTR_RDONLY);
}

int cover(int root, const struct mount *mount)
{
	AUTO_FD target = open_without_links(root, mount->path + 1, O_PATH);

	if (target < 0)
		return errno == ENOENT ? 0 : -1;
	AUTO_FD tree = covering_tree(root, mount, target);
	return tree < 0 ? -1 : tree_attach(tree, target);
}
