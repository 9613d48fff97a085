/* Asks git's index about a file, without running git in a tree that a task can write. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/*
 * Whether the index of the nearest repository has this regular file with the hash of its present
 * content. A task can write an index, and guess a masked file's times, but not that hash.
 *
 * *last_find starts as 0. It spares rereading an index when files are asked about in sorted order.
 */
bool git_tracks_content(const char *path, off_t *last_find);
