/*
 * Each container has a keeper: a forked process that creates it, watches its time and disk use, and
 * removes it. It does so as soon as its line to snug closes, so even SIGKILL leaves nothing behind.
 */
#pragma once

#include "sandbox/container.h"

/* snug to keeper, one int each. A positive number is a signal to pass on. */
enum order {
	ORDER_CREATE = -1, /* the container's folder is ready */
	ORDER_BEGIN = -2, /* the request is on its way, so the limits start to count */
	ORDER_STOP = -3,
};

/* Keeper to snug: once when the container exists, unless that fails, and once at its end. */
struct keeper_report {
	bool ended;
	enum ending ending;
	int status;
	bool out_of_memory;
	char id[80];
	struct error err;
};

/* `line` is a SOCK_SEQPACKET socket. */
_Noreturn void keeper_run(const struct sandbox *sandbox, const char *dir, const int stdio[3],
			  int line);
