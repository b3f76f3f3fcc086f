#pragma once

#include <sha2.h>

struct digest {
	char hex[SHA256_DIGEST_STRING_LENGTH];
};

static inline struct digest digest_of(const void *data, size_t length)
{
	struct digest digest;
	SHA256Data(data, length, digest.hex);
	return digest;
}
