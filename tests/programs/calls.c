/* Makes the calls that its arguments name, each "NUMBER[,ARGUMENT...][*TIMES]", and prints errnos.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((noinline)) static int make_the_call(const long *words, long times)
{
	long result = 0;
	while (times--)
		result = syscall(words[0], words[1], words[2], words[3], words[4], words[5],
				 words[6]);
	return result < 0 ? errno : 0;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		long words[7] = {};
		char *rest = argv[i];
		for (int k = 0; k < 7 && (k == 0 || *rest == ','); k++)
			words[k] = (long)strtoul(rest + (k > 0), &rest, 0);
		printf("%d\n", make_the_call(words, *rest == '*' ? strtol(rest + 1, NULL, 0) : 1));
	}
	return 0;
}
