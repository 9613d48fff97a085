#include "injector/sandbox/protocol.h"

void message_cleanup(struct message *message)
{
	descriptors_cleanup(&message->descriptors);
	buffer_cleanup(&message->storage);
}

int message_send(int channel, const struct message *message, struct error *err)
{
	AUTO(buffer) bytes = {0};

	wire_put_number(&bytes, message->type);
	wire_put_number(&bytes, message->value);
	wire_put_text(&bytes, message->text ? message->text : "");
	return channel_send(channel, &bytes, message->descriptors.fds, message->descriptors.count,
			    err);
}

int message_send_value(int channel, enum message_type type, int64_t value, struct error *err)
{
	return message_send(channel, &(struct message){.type = type, .value = value}, err);
}

int message_receive(int channel, struct message *out, struct error *err)
{
	TRY(channel_receive(channel, &out->storage, &out->descriptors, err));
	struct wire in = wire_of(out->storage.bytes, out->storage.len);
	out->type = wire_number(&in);
	out->value = wire_number(&in);
	out->text = wire_text(&in);
	return wire_ended(&in) ? 0 : fail(err, EPROTO, "the sandbox sent a malformed message");
}

int message_attach(struct message *message, int fd, struct error *err)
{
	if (message->descriptors.count == CHANNEL_FDS_MAX)
		return fail(err, E2BIG,
			    "the task has too many paths, ports or memfds; give it fewer than 240");
	message->descriptors.fds[message->descriptors.count++] = fd;
	return 0;
}

int fail_in_namespace(struct error *err, const char *step)
{
	if (errno != EPERM && errno != EACCES)
		return fail(err, errno, "sandbox namespaces: cannot %s: %m; run `vault doctor`",
			    step);
	return fail(err, errno,
		    "sandbox namespaces: cannot %s: %m; where AppArmor restricts user namespaces "
		    "(Ubuntu 24.04) vault needs a profile of its own, and a container must allow "
		    "them; `vault doctor` prints the fix",
		    step);
}
