#include "base/channel.h"

#include <string.h>
#include <sys/socket.h>

union rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(CHANNEL_FDS_MAX * sizeof(int))];
};

void descriptors_cleanup(struct descriptors *descriptors)
{
	while (descriptors->count > 0)
		fd_close(&descriptors->fds[--descriptors->count]);
}

int channel_pair(int *ours, int *theirs, struct error *err)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail(err, errno, "cannot make a socket pair: %m");
	*ours = ends[0];
	*theirs = ends[1];
	return 0;
}

int channel_send(int channel, const struct buffer *message, const int *fds, size_t fd_count,
		 struct error *err)
{
	struct iovec data = {.iov_base = message->bytes, .iov_len = message->len};
	struct msghdr envelope = {.msg_iov = &data, .msg_iovlen = 1};
	union rights rights = {0};

	if (message->len > CHANNEL_MESSAGE_MAX || fd_count > CHANNEL_FDS_MAX)
		return fail(err, EMSGSIZE, "a message between vault's processes is too large");
	if (fd_count > 0) {
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		rights.header.cmsg_len = CMSG_LEN(fd_count * sizeof *fds);
		memcpy(rights.space + CMSG_LEN(0), fds, fd_count * sizeof *fds);
		envelope.msg_control = &rights;
		envelope.msg_controllen = CMSG_SPACE(fd_count * sizeof *fds);
	}
	if (TEMP_FAILURE_RETRY(sendmsg(channel, &envelope, MSG_NOSIGNAL)) < 0)
		return fail(err, errno, "cannot reach another of vault's processes: %m");
	return 0;
}

int channel_receive(int channel, struct buffer *message, struct descriptors *descriptors,
		    struct error *err)
{
	buffer_consume(message, message->len);
	union rights rights = {0};
	struct iovec data = {buffer_reserve(message, CHANNEL_MESSAGE_MAX), CHANNEL_MESSAGE_MAX};
	struct msghdr envelope = {.msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &rights,
				  .msg_controllen = descriptors ? sizeof rights : 0};
	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(channel, &envelope, MSG_CMSG_CLOEXEC));

	if (got < 0 && errno != ECONNRESET)
		return fail(err, errno, "cannot hear from another of vault's processes: %m");
	if (descriptors && rights.header.cmsg_type == SCM_RIGHTS) {
		size_t len = rights.header.cmsg_len - CMSG_LEN(0);
		descriptors_cleanup(descriptors);
		memcpy(descriptors->fds, rights.space + CMSG_LEN(0), len);
		descriptors->count = len / sizeof(int);
	}
	if (got <= 0)
		return fail(err, EPIPE, "another of vault's processes has ended");
	if (envelope.msg_flags & (descriptors ? MSG_TRUNC | MSG_CTRUNC : MSG_TRUNC))
		return fail(err, EMSGSIZE, "a message between vault's processes was cut short");
	buffer_extend(message, (size_t)got);
	return 0;
}
