/*
 * Guesses that a program will use the network if it did the last time, so that its broker can load
 * while it does. A wrong guess costs only time, so nothing here fails.
 */
#pragma once

#include "injector/sandbox/sandbox.h"

bool foresight_expects_network(const struct sandbox_plan *plan);
void foresight_learn(const struct sandbox_plan *plan, bool used_network);
