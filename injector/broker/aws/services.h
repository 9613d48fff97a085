/* What is known of AWS's services: where they answer, and which actions give out credentials. */
#pragma once

#include "base/strings.h"

/* Whether the host is that service's in that region. True of any host that is not AWS's. */
bool aws_host_serves(const char *host, const char *service, const char *region);

/* Whether it has actions that give credentials and go by a name, which a form could hold. */
bool aws_service_guards_names(const char *service);

/* action is a name such as "AssumeRole", in any case, or a path. */
bool aws_action_gives_credentials(const char *service, const char *action);
