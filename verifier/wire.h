/*
 * What snug and its probe say to each other. Each argument of the probe is one operation: a letter,
 * then a path or hex numbers separated by commas. For each it writes a reply and that reply's text.
 */
#pragma once

#include <stdint.h>

enum operation {
	OP_HELLO = 'h',
	OP_CALL = 'c', /* CALL_* flags, number, six arguments */
	OP_READ = 'r', /* the text is the file */
	OP_OPEN = 'o', /* opens for reading, and reads nothing */
	OP_EXISTS = 'e',
	OP_LINK = 'l', /* the text is the link's target */
	OP_DEVICES = 'd', /* the text lists the device nodes in a folder */
	OP_TMP = 't', /* most bytes; gives the errno of asking for more than there is, and the size
		       */
	OP_FORK = 'f', /* most children; gives the errno that stopped it, and their number */
	OP_MEMORY =
		'm', /* most bytes; gives the child's wait status, and the bytes that it touched */
	OP_CPU = 's', /* spinners; gives whether it was throttled, and microseconds of CPU and wall
		       */
};

enum {
	CALL_I386 = 1,
	CALL_IN_CHILD = 2
};

struct reply {
	int64_t result;
	int64_t amounts[2];
	int32_t signal; /* that ended the call's process, or 0 */
	uint32_t text_length;
};
