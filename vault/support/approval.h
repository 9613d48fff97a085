/* The owner's side of approvals. */
#pragma once

#include "keystore/approvals.h"

/* Answers one. It refuses to approve from the terminal that the task itself writes to. */
int approval_decide(const char *id, enum approval_choice choice, struct error *err);
