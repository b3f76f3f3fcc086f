#pragma once

#include <time.h>

/* Seconds on a clock that never steps back. */
static inline double clock_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* The timeout that makes poll() return just after `deadline`. */
static inline int clock_poll_timeout(double deadline)
{
	double left = deadline - clock_now();
	if (left <= 0)
		return 0;
	return left > 3600 ? 3600000 : (int)(left * 1000) + 1;
}
