#include "injector/broker/gateway/link.h"

#include "base/io.h"
#include "keystore/terms/aws_key.h"

enum { READ_SIZE = 64 * 1024 };

static void receive(struct gateway *gateway)
{
	ssize_t got =
		read(BROKER_SOCKET_FD, buffer_reserve(&gateway->orders, READ_SIZE), READ_SIZE);

	if (got <= 0)
		_exit(EXIT_FAILURE);
	buffer_extend(&gateway->orders, (size_t)got);
}

static void mask_value(struct gateway *gateway, const struct credential *credential,
		       const void *bytes, size_t len)
{
	masker_add(gateway->secrets, credential->name, bytes, len);
	if (credential->token)
		masker_add(gateway->keys, credential->name, bytes, len);
}

static void mask_credential(struct gateway *gateway, const struct credential *credential)
{
	const struct secret *value = credential->value;
	AUTO(arena) arena = {0};
	struct aws_key key;
	struct error ignored;

	if (!value)
		return;
	mask_value(gateway, credential, value->bytes, value->len);
	if (!binding_uses(&credential->binding, "aws") ||
	    aws_key_parse((const char *)value->bytes, &arena, &key, &ignored) < 0)
		return;
	/* Its parts appear one by one, as the session token does in S3's errors. */
	mask_value(gateway, credential, key.secret, strlen(key.secret));
	if (key.token)
		mask_value(gateway, credential, key.token, strlen(key.token));
}

int link_receive_plan(struct gateway *gateway, struct error *err)
{
	struct wire orders, frame;

	do {
		receive(gateway);
		orders = wire_of(gateway->orders.bytes, gateway->orders.len);
	} while (!frame_next(&orders, &frame));
	TRY(plan_take(frame, &gateway->received, err));
	struct buffer with_keys = TAKE_LEAVING(gateway->orders, (struct buffer){0});
	buffer_append(&gateway->orders, orders.next, orders.left);
	buffer_cleanup(&with_keys);
	gateway->keys = masker_new();
	gateway->secrets = masker_new();
	for (size_t i = 0; i < gateway->received.plan.credential_count; i++)
		mask_credential(gateway, &gateway->received.credentials[i]);
	return 0;
}

void link_tell_if_delivered(struct gateway *gateway)
{
	if (!gateway->is_delivering)
		return;
	for (size_t i = 0; i < CONNECTIONS_MAX; i++)
		if (gateway->clients[i] && relay_has_more_to_deliver(gateway->clients[i]))
			return;
	gateway->is_delivering = false;
	link_report(gateway, &(struct report){REPORT_DELIVERED});
}

static void begin_delivering(struct gateway *gateway)
{
	for (size_t door = 0; door < gateway->map.door_count; door++)
		while (client_accept(gateway, door))
			continue;
	gateway->is_delivering = true;
	link_tell_if_delivered(gateway);
}

static void obey(struct gateway *gateway, const struct order *order)
{
	if (order->type == ORDER_DELIVER) {
		begin_delivering(gateway);
		return;
	}
	if (order->type == ORDER_RESOLVER) {
		upstream_replace_name_servers(gateway, order->bytes, order->len);
		return;
	}
	if (order->type == ORDER_KEY) {
		struct credential *credential = &gateway->received.credentials[order->id];
		secret_free((struct secret *)credential->value);
		credential->value = secret_from(order->bytes, order->len);
		mask_credential(gateway, credential);
		return;
	}
	struct client *client = gateway->clients[order->id % CONNECTIONS_MAX];
	if (client && client->id == order->id) {
		client->order = *order;
		client->has_order = true;
		client_wake(client);
	}
}

static void obey_all(struct gateway *gateway)
{
	struct wire orders = wire_of(gateway->orders.bytes, gateway->orders.len), frame;
	struct order order;

	while (frame_next(&orders, &frame)) {
		if (!order_take(frame, &order))
			_exit(EXIT_FAILURE);
		obey(gateway, &order);
	}
	buffer_consume(&gateway->orders, gateway->orders.len - orders.left);
}

static void on_orders(evutil_socket_t fd UNUSED, short what UNUSED, void *gateway)
{
	receive(gateway);
	obey_all(gateway);
}

void link_flush(struct gateway *gateway)
{
	if (write_all(BROKER_SOCKET_FD, gateway->reports.bytes, gateway->reports.len) < 0)
		_exit(EXIT_FAILURE);
	buffer_consume(&gateway->reports, gateway->reports.len);
}

static void on_turn_ended(evutil_socket_t fd UNUSED, short what UNUSED, void *gateway)
{
	link_flush(gateway);
}

void link_start(struct gateway *gateway)
{
	gateway->reporting = event_new(gateway->events, -1, 0, on_turn_ended, gateway);
	watch_readable(gateway->events, BROKER_SOCKET_FD, on_orders, gateway);
	obey_all(gateway); /* those that came with the plan */
}

void link_report(struct gateway *gateway, const struct report *report)
{
	report_put(&gateway->reports, report);
	event_active(gateway->reporting, 0, 0);
}

void link_ask(struct client *client, struct report report)
{
	report.id = client->id;
	client->has_order = false;
	link_report(client->gateway, &report);
}

void link_refusal(struct gateway *gateway, struct request_summary request, const char *reason)
{
	/* Codex tries a WebSocket at every start, and then does without. */
	bool falls_back = equal(reason, "websocket") && ends_with(request.path, "/responses");
	const struct refusal refusal = {request, reason,
					falls_back || request_is_routine(&request)};

	link_report(gateway, &(struct report){REPORT_REFUSAL, .refusal = refusal});
	link_flush(gateway);
}
