/* Holds a request's method and path against the routes of each key that it carries. */
#pragma once

#include "injector/broker/rules/request.h"

/* Also notes in the request whether it must wait for the owner. */
int routes_check(struct request *request, const struct policy *policy, struct objection *objection);
