/* Probes that run into a limit. Each stops at the bound that it is given, limit or no limit. */
#pragma once

#include "verifier/wire.h"

void probe_tmp(long most, struct reply *reply);
void probe_fork(long most, struct reply *reply);
void probe_memory(long most, struct reply *reply);
void probe_cpu(long spinners, struct reply *reply);
