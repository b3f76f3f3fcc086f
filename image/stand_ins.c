/* What mk/entrypoint.mk links in place of the parts of glibc that the entrypoint never runs. */
#include <errno.h>

long stand_in_undone(void);
long stand_in_failing(void);

long stand_in_undone(void)
{
	return 0;
}

long stand_in_failing(void)
{
	errno = ENOSYS;
	return -1;
}
