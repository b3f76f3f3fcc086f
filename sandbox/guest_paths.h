/* Where snug's own files appear inside a container. */
#pragma once

#define GUEST_ROOT "/.snug"
#define GUEST_BIN GUEST_ROOT "/bin"
#define GUEST_IO GUEST_ROOT "/io"
