/* hopper DIRECTORY COUNT [NUMBER]: forks, exits, and goes on as DIRECTORY/NUMBER+1, a setuid copy
 * of itself. So it is never long under one pid or one uid. It writes a dot each time, and ends when
 * DIRECTORY is gone. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	char path[256];
	char next[24];

	if (argc < 3 || setreuid(geteuid(), geteuid()) < 0 || write(STDERR_FILENO, ".", 1) != 1)
		return 1;

	long number = argc > 3 ? strtol(argv[3], NULL, 10) + 1 : 0;

	(void)snprintf(next, sizeof(next), "%ld", number % strtol(argv[2], NULL, 10));
	(void)snprintf(path, sizeof(path), "%s/%s", argv[1], next);
	if (fork() == 0)
		execl(path, path, argv[1], argv[2], next, NULL);
	return 0;
}
