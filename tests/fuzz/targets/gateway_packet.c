/* A packet that a project sends out of its private localhost. */
#include "tests/fuzz/fuzz.h"
#include "useradm/localhostd/packet.h"

TARGET(gateway_packet, PLAIN)
{
	const uint8_t *bytes = (const uint8_t *)input.bytes;
	uint8_t *written = allocate(cx, MOST_PACKET, 1);
	union socket_address address;
	struct packet packet;
	struct packet again;

	if (!packet_parse(bytes, input.length, &packet))
		return;
	EXPECT(packet.length >= UDP_HEADER &&
		       packet.segment + packet.length == bytes + input.length,
	       "%zu", packet.length);
	/* The gateway calls where the project did. */
	(void)endpoint_to_address(packet.flow.family, packet.flow.destination, &address);
	EXPECT(same_endpoint(endpoint_of(&address), packet.flow.destination), "%d",
	       packet.flow.family);

	size_t length = packet_write(&packet, written);

	EXPECT(input.length > MOST_PACKET ||
		       (packet_parse(written, length, &again) &&
			same_flow(&again.flow, &packet.flow) && again.length == packet.length),
	       "%zu", length);
}
