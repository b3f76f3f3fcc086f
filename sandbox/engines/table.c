#include "base/file.h"
#include "base/text.h"
#include "sandbox/engines/client.h"
#include "sandbox/engines/oci.h"

static const struct driver *const drivers[] = { &driver_oci, &driver_docker, &driver_podman };

const struct driver *driver_find(const char *name)
{
	for (size_t i = 0; i < COUNT(drivers); i++)
		if (text_equal(name, drivers[i]->name))
			return drivers[i];
	return NULL;
}

const struct driver *driver_for_client(const char *program)
{
	const struct driver *driver = driver_find(path_base(program));
	return driver && driver->has_client ? driver : NULL;
}
