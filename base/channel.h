/* Short messages, with descriptors, over a blocking SOCK_SEQPACKET socket. */
#pragma once

#include "base/buffer.h"

enum { CHANNEL_MESSAGE_MAX = 16 * 1024, CHANNEL_FDS_MAX = 250 };

/* Descriptors that came with a message. Those not taken with TAKE_FD are closed with it. */
struct descriptors {
	int fds[CHANNEL_FDS_MAX];
	size_t count;
};

void descriptors_cleanup(struct descriptors *descriptors);

int channel_pair(int *ours, int *theirs, struct error *err);

/* The message is not empty. Anything longer than the limit travels in a sealed memfd. */
int channel_send(int channel, const struct buffer *message, const int *fds, size_t fd_count,
		 struct error *err);

/*
 * Replaces *message with the next one. With descriptors NULL, any that came are closed.
 * Fails with EPIPE once the peer is gone.
 */
int channel_receive(int channel, struct buffer *message, struct descriptors *descriptors,
		    struct error *err);
