/* A `port` grant, as an owner types it or a profile has it. */
#include "lib/syntax/port_map.h"

#include "tests/fuzz/fuzz.h"

TARGET(port_map, PLAIN)
{
	struct port_map first;
	struct port_map second;

	if (port_map_parse(cx, input.bytes, &first) < 0) {
		EXPECT(cx->error[0], "a refusal without a reason");
		return;
	}
	/* The publisher has tables that are indexed by these. */
	EXPECT(first.machine >= FIRST_UNPRIVILEGED_PORT && first.machine < PORT_COUNT &&
		       first.project > 0 && first.project < PORT_COUNT,
	       "%u:%u", first.machine, first.project);
	OK(port_map_parse(cx, format(cx, "%u:%u", first.machine, first.project), &second));
	EXPECT(first.machine == second.machine && first.project == second.project, "%u:%u changed",
	       first.machine, first.project);
}
