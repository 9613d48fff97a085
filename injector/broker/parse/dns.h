/* Answers the task's name lookups from the map. No query is ever passed on. */
#pragma once

#include "injector/broker/map.h"

/* Appends the reply, or nothing if the bytes are not a query. */
void dns_answer(const struct network_map *map, const void *query, size_t len, struct buffer *reply);
