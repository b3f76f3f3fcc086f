/*
 * Each container has a keeper: a forked process that creates it, watches its time and disk use, and
 * removes it. It does so as soon as its line to snug closes. If it is the keeper that dies, snug
 * takes over, and if both do, the next run; see lease.h.
 */
#pragma once

#include "sandbox/container.h"
#include "sandbox/work/disk_limit.h"

/* A start that cannot be seen to finish is given this long before the time limit runs. */
#define START_ALLOWANCE 5.0

/* A positive number is a signal to pass on. */
enum order_kind {
	ORDER_CREATE = -1, /* the container's folder is ready */
	ORDER_LAUNCHED = -2, /* the launcher is running */
	ORDER_BEGIN = -3, /* the request is on its way, so the limits start to count */
	ORDER_ANSWERED = -4,
	ORDER_STOP = -5,
};

/* snug to keeper. */
struct order {
	int kind;
	struct disk_mark mark; /* with ORDER_BEGIN */
};

/* Keeper to snug: when the container exists, unless that fails, and when nothing in it runs. */
struct keeper_report {
	bool ended;
	enum ending ending;
	int status;
	bool out_of_memory;
	char id[80];
	struct error err;
};

struct keeper_start {
	const struct sandbox *sandbox;
	const char *dir;
	const struct lease *lease;
	const int *stdio;
	int line; /* a SOCK_SEQPACKET socket */
};

[[noreturn]] void keeper_run(struct keeper_start start);
