/*
 * A task can pass over any Unix socket a descriptor whose last close() waits for as long as the
 * task likes: a TCP socket with SO_LINGER. Only a signal ends that wait. So whatever reads or
 * closes a task's socket, or closes what came over one, does it in a hurry.
 */
#pragma once

#include <stdbool.h>

#include "base/cleanup.h"

/* To the end of the scope, waits are interrupted every few milliseconds. Scopes may nest. */
#define IN_A_HURRY CLEANUP(hurry_end) UNUSED const bool outermost_hurry_ = hurry_begin()

bool hurry_begin(void);
void hurry_end(const bool *outermost);
