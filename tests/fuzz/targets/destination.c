/* A `net` grant, or a name that a project has sent to the proxy. */
#include "lib/syntax/destination.h"

#include "lib/syntax/public_name.h"
#include "tests/fuzz/fuzz.h"

TARGET(destination, PLAIN)
{
	struct destination first;
	struct destination second;

	if (destination_parse(cx, input.bytes, &first) < 0) {
		EXPECT(cx->error[0], "a refusal without a reason");
		return;
	}

	/* It goes as it is into the files of nftables, HAProxy and dnsmasq. */
	const char *text = destination_text(cx, first);
	bool is_address = first.place == PLACE_ADDRESS;

	EXPECT(is_address ? is_spelled(first.host, DIGITS "abcdef:", DIGITS "abcdef:.")
			  : is_spelled(first.host, LOWER DIGITS "_", LOWER DIGITS "._-"),
	       "%s", text);
	EXPECT(strlen(first.host) <= 253 && first.port <= 65535, "%s", text);
	EXPECT(is_address || !range_parse(first.host, &second.address), "the name %s is an address",
	       text);
	EXPECT(!is_public_name(first.host, (struct words){0}) || first.place == PLACE_NAME ||
		       first.place == PLACE_DOMAIN,
	       "%s counts as a public name", text);
	OK(destination_parse(cx, text, &second));
	EXPECT(first.place == second.place && same(first.host, second.host) &&
		       first.port == second.port,
	       "%s became %s", text, destination_text(cx, second));
}
