#include "useradm/netd/slot.h"

#include "lib/base/locations.h"
#include "lib/host/netd.h"
#include "useradm/netd/addresses.h"

int slot_describe(struct context *cx, int number, struct slot *out)
{
	const char *suffix = number ? format(cx, "%d", number + 1) : "";
	uint32_t marks = (uint32_t)(0x7a + number) << 24;

	NEED(suffix);
	*out = (struct slot){
		.number = number,
		.table = format(cx, "useradm%s", suffix),
		.hold_table = format(cx, "useradm%s_hold", suffix),
		.device = format(cx, TUNNEL_DEVICE "%s", suffix),
		.services = format(cx, "127.65.0.%d", number + 1),
		.sink_port = number ? 300 + number : 291,
		.priority = -190 + 2 * number,
		.log_group = (uint16_t)(FIRST_LOG_GROUP + number),
		.lock_group = (uint16_t)(FIRST_LOCK_GROUP + number),
		.route_table = FIRST_LOG_GROUP + number,
		.engine_id = (gid_t)(FIRST_ENGINE_ID + 2 * number),
		.own_mark = marks | 1,
		.stay_local_mark = marks | 3,
		.pending_mark = marks | (TAG_MASK + 1),
	};
	NEED(out->table && out->hold_table && out->device && out->services);
	return 0;
}
