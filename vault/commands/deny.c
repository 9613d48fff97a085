#include "vault/command.h"
#include "vault/support/approval.h"

static int run(const struct invocation *call, struct error *err)
{
	return approval_decide(call->operands.items[0], DENY, err);
}

const struct command command_deny = {
	.name = "deny",
	.operands = "ID",
	.summary = "Refuse a request that waits for you",
	.example = "vault deny 3f9c01ab",
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
