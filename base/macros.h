/* Attributes, scoped cleanup and small generic helpers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define RETURNS_NONNULL __attribute__((returns_nonnull))
#define PRINTF_LIKE(format_at, first) __attribute__((format(printf, format_at, first)))

/* `AUTO(f) T x = ...` calls f_at_exit(&x) when x goes out of scope. */
#define AUTO(destructor) __attribute__((cleanup(destructor##_at_exit), unused))

/* Makes `destructor(T *)` usable with AUTO on a pointer variable. */
#define AUTO_POINTER(type, destructor)                            \
	static inline void destructor##_at_exit(typeof(type) **p) \
	{                                                         \
		destructor(*p);                                   \
	}

/* Makes `destructor(T *)` usable with AUTO on a variable of type T. */
#define AUTO_VALUE(type, destructor)                             \
	static inline void destructor##_at_exit(typeof(type) *p) \
	{                                                        \
		destructor(p);                                   \
	}

/* Takes a pointer out of an AUTO variable. */
#define MOVE(p)                    \
	({                         \
		auto moved_ = (p); \
		(p) = NULL;        \
		moved_;            \
	})

/* Returns from the calling function if `call` gives a negative errno. */
#define TRY(call)                        \
	do {                             \
		int failure_ = (call);   \
		if (failure_ < 0)        \
			return failure_; \
	} while (0)

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
