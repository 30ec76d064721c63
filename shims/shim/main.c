/* The start of both the shim and the transport. */
#include "lib/os/run.h"
#include "shims/shim/dispatch.h"

int main(int argc, char *argv[])
{
	SCOPED_CONTEXT cx = {0};
	int status = argc > 0 ? dispatch(&cx, words_view(argv)) : 1;

	if (status >= 0)
		return status;
	print_failure(&cx);
	return 1;
}
