/* What the supervisor hears from the broker, the sandbox and a task, and they from it. */
#include "injector/broker/messages.h"

#include <fcntl.h>

#include "injector/broker/map.h"
#include "injector/sandbox/layout.h"
#include "injector/sandbox/protocol.h"
#include "injector/task/letter.h"
#include "tests/fuzz/fuzz.h"

/* A report that is accepted has exactly one spelling. */
static void check_report(struct wire input, struct arena *arena UNUSED)
{
	AUTO(buffer) written = {0};
	struct report report;
	struct wire frame;

	if (!report_take(input, &report))
		return;
	report_put(&written, &report);
	struct wire stream = bytes_of(&written);
	REQUIRE(frame_next(&stream, &frame) && stream.left == 0 && same(frame, input));
	REQUIRE(report.type != REPORT_SETTLE || report.settlement.cost >= 0);
	REQUIRE(report.type != REPORT_ADMIT || report.admission.minimum >= 0);
}

static void check_orders(struct wire input, struct arena *arena UNUSED)
{
	struct order order;

	for (struct wire frame; frame_next(&input, &frame) && order_take(frame, &order);)
		REQUIRE(strlen(order.answer.id) < APPROVAL_ID_SIZE && order.len < frame.left);
}

static void check_plan(struct wire input, struct arena *arena)
{
	AUTO(received_plan) received = {0};
	struct network_map map;
	struct error err;

	if (plan_take(input, &received, &err) == 0 &&
	    map_make(&received.plan, arena, &map, &err) == 0)
		REQUIRE(map.door_count <= DOORS_MAX);
}

static void check_letter(struct wire input, struct arena *arena)
{
	AUTO(letter) sent = {.kind = take_choice(&input, LETTER_DELEGATION + 2)}, received = {0};
	size_t streams = take_choice(&input, 5);
	AUTO_FD ours = -1, theirs = -1;
	json_auto_t *report = NULL;
	struct task_request request;
	const char *directory = NULL;
	struct error err;

	buffer_append(&sent.fields, input.next, input.left);
	while (sent.descriptors.count < streams)
		sent.descriptors.fds[sent.descriptors.count++] = open("/dev/null", O_RDWR);
	REQUIRE(channel_pair(&ours, &theirs, &err) == 0 && letter_send(theirs, &sent, &err) == 0);
	if (letter_receive(ours, &received, &err) < 0)
		return;
	REQUIRE(same(bytes_of(&received.fields), input));
	letter_take_report(&received, &report, &err);
	if (order_read(&received, arena, &request, &directory, &err) == 0)
		REQUIRE(streams == 3 && request.argv.items[0] && request.environment && directory);
}

static void check_sandbox_message(struct wire input, struct arena *arena UNUSED)
{
	AUTO(message) message = {0};
	AUTO_FD ours = -1, theirs = -1;
	struct error err;

	REQUIRE(channel_pair(&ours, &theirs, &err) == 0);
	if (write(theirs, input.next, input.left) > 0 && message_receive(ours, &message, &err) == 0)
		REQUIRE(strlen(message.text) < input.left);
}

static void check_layout(struct wire input, struct arena *arena)
{
	struct layout layout = {.arena = arena};
	size_t len = input.left;

	layout_take(&input, &layout);
	REQUIRE(layout.count <= len);
}

PARSERS({'r', check_report}, {'o', check_orders}, {'p', check_plan}, {'l', check_letter},
	{'s', check_sandbox_message}, {'y', check_layout});
