/* Addresses, what a `net` grant can name, and the verdict on a connection. */
#include "lib/policy/decide_net.h"
#include "lib/syntax/destination.h"
#include "tests/unit/support.h"

static struct range range(const char *text)
{
	struct range parsed;

	EXPECT(range_parse(text, &parsed), "%s", text);
	return parsed;
}

static struct destination destination(const char *text)
{
	struct destination parsed;

	OK(destination_parse(cx, text, &parsed));
	return parsed;
}

static void only_plain_spellings_are_ranges(NO_STATE)
{
	static const char *const refused[] = {"",
					      "/8",
					      "10.0.0",
					      "10.0.0.256",
					      "010.0.0.1",
					      "0x7f.0.0.1",
					      "2130706433",
					      "10.0.0.0/",
					      "10.0.0.0/33",
					      "10.0.0.0/-1",
					      "10.0.0.0/8/8",
					      "10.0.0.1 ",
					      "::/129",
					      "1::2::3",
					      "[::1]",
					      "fe80::1%eth0"};
	struct range parsed;

	EACH(text, refused)
		EXPECT(!range_parse(*text, &parsed), "%s", *text);
	assert_false(range_parse(repeated("0:", 100), &parsed));
	EXPECT_TEXT(range_address(cx, range("FD00:0:0::0001/64")), "fd00::1");
	assert_int_equal(range("10.0.0.1").prefix, 32);
	assert_int_equal(range("::/0").prefix, 0);
	assert_false(range_has(range("0.0.0.0/0"), range("::1")));
	assert_false(range_has(range("::/0"), range("10.0.0.1")));
}

static void a_range_has_what_differs_only_after_its_prefix(NO_STATE)
{
	for (int round = 0; round < 5000; round++) {
		unsigned char bytes[16];

		EACH(byte, bytes)
			*byte = (unsigned char)below(256);

		struct range whole = range_of(below(2) ? AF_INET : AF_INET6, bytes);
		struct range address = whole;
		size_t bit = below((size_t)whole.prefix);

		whole.prefix = (int)below((size_t)whole.prefix + 1);
		assert_true(range_has(whole, address));
		address.bytes[bit / 8] ^= (unsigned char)(0x80 >> bit % 8);
		assert_int_equal(range_has(whole, address), bit >= (size_t)whole.prefix);
	}
}

static void a_resolver_may_name_its_interface(NO_STATE)
{
	static const char *const refused[] = {"fe80::1%", "fe80::1%a\nb", "10.0.0.1#5353",
					      "10.0.0.0/8", "dns.test"};
	struct range parsed;

	assert_true(resolver_parse("fe80::1%eth0.7", &parsed));
	EXPECT_TEXT(range_address(cx, parsed), "fe80::1");
	EACH(text, refused)
		EXPECT(!resolver_parse(*text, &parsed), "%s", *text);
}

static void a_destination_has_one_spelling(NO_STATE)
{
	static const struct {
		const char *typed, *normalize;
		enum destination_type place;
	} rows[] = {
		{"Good.Test.", "good.test", PLACE_NAME},
		{"good.test.:0022", "good.test:22", PLACE_NAME},
		{"_srv.1.xn--bcher-kva.test", "_srv.1.xn--bcher-kva.test", PLACE_NAME},
		{"*.GOOD.test:65535", "*.good.test:65535", PLACE_DOMAIN},
		{"10.0.0.5:1", "10.0.0.5:1", PLACE_ADDRESS},
		{"[::ffff:10.0.0.5]:80", "10.0.0.5:80", PLACE_ADDRESS},
		{"[FD00:0::1]", "fd00::1", PLACE_ADDRESS},
		{"fd00::1:22", "fd00::1:22", PLACE_ADDRESS},
		{"[fd00::1]:22", "[fd00::1]:22", PLACE_ADDRESS},
		{"127.0.0.2:80", "127.0.0.2:80", PLACE_ADDRESS},
		{"LocalHost.:80", "localhost:80", PLACE_LOCALHOST},
		{"127.0.0.1:80", "localhost:80", PLACE_LOCALHOST},
		{"[::1]:80", "localhost:80", PLACE_LOCALHOST},
	};

	EACH(row, rows) {
		EXPECT_TEXT(destination_text(cx, destination(row->typed)), row->normalize);
		EXPECT(destination(row->typed).place == row->place, "%s", row->typed);
	}
}

static void a_bad_destination_is_told_why(NO_STATE)
{
	const char *label = repeated("a", 63);
	const char *longest = format(cx, "%s.%s.%s.%s", label, label, label, label + 2);
	const struct {
		const char *typed, *cause;
	} rows[] = {
		{"", "no host name"},
		{".", "no host name"},
		{":80", "no host name"},
		{"-a.test", "no host name"},
		{"user@a.test", "no host name"},
		{"[fd00::1", "no host name"},
		{"[fd00::1]22", "no host name"},
		{"a.test..", "each part"},
		{format(cx, "a%s.test", label), "each part"},
		{format(cx, "%sa", longest), "at most 253"},
		{"*.", "a wildcard is"},
		{"*a.test", "a wildcard is"},
		{"*.*.test", "a wildcard is"},
		{"*.10.0.0.5", "four numbers"},
		{"10.0.5", "four numbers"},
		{"a.test:", "a port is"},
		{"a.test:65536", "a port is"},
		{"a.test:4294967376", "a port is"},
		{"a.test:https", "a port is"},
		{"ssh://a.test", "scheme"},
		{"a.test/x", "paths and ranges"},
		{"\xc3\xa9.test", "xn--"},
	};
	struct destination parsed;

	EXPECT_TEXT(destination(longest).host, longest);
	EACH(row, rows)
		EXPECT_ERROR(destination_parse(cx, row->typed, &parsed), EINVAL, row->cause,
			     row->typed);
}

/* The normalized text goes into nftables, HAProxy and dnsmasq. */
static void whatever_is_accepted_is_harmless_and_stays_as_it_is(NO_STATE)
{
	static const char *const starts[] = {"", "*.", "a.", "[", "fd00:", "10.0.0."};
	static const char *const ends[] = {"", ".test", ":22", "]:22", ":1"};
	size_t accepted = 0;

	for (int round = 0; round < 20000; round++) {
		const char *start = PICK(starts);
		const char *middle = random_bytes();
		const char *typed = format(cx, "%s%s%s", start, middle, PICK(ends));
		struct destination parsed;

		if (destination_parse(cx, typed, &parsed) < 0)
			continue;

		const char *normalize = destination_text(cx, parsed);

		accepted++;
		EXPECT(is_spelled(parsed.host, LOWER DIGITS "_:", LOWER DIGITS "._:-"), "%s",
		       typed);
		EXPECT_TEXT(destination_text(cx, destination(normalize)), normalize);
	}
	assert_in_range(accepted, 200, 10000);
}

static struct project project_with(enum network network, const char *grants)
{
	struct project project = project_named("app", 70000);
	struct words values = split(grants);

	project.network = network;
	for (size_t i = 0; i < values.count; i++)
		give(&project, (struct grant){.kind = KIND_NET, .value = values.items[i]});
	return project;
}

static struct verdict reach(const struct project *project, const char *wanted)
{
	struct range private[] = {range("10.0.0.0/8"), range("127.0.0.0/8")};
	struct range resolver = range("10.0.0.1");
	struct surroundings surroundings = {{private, COUNT(private)}, {&resolver, 1}, NOW};
	struct verdict verdict;

	OK(decide_destination(cx, project, destination(wanted), &surroundings, &verdict));
	return verdict;
}

static bool reaches(const struct project *project, const char *wanted)
{
	struct verdict verdict = reach(project, wanted);

	return verdict_allows(&verdict);
}

static void each_mode_reaches_its_share(NO_STATE)
{
	static const char *const letters = "naiio"; /* learn is as internet */
	const struct {
		const char *wanted, *modes;
	} rows[] = {
		{"good.test:80", "aio"},
		{"good.test:443", "aio"},
		{"good.test:22", "io"},
		{"www.good.test:443", "io"},
		{"evilgood.test:443", "io"},
		{"good.test.evil.test:443", "io"},
		{"forge.test:22", "aio"},
		{"forge.test:443", "io"},
		{"cdn.test:443", "io"},
		{"evilcdn.test:443", "io"},
		{format(cx, "%scdn.test:443", repeated("a.", WILDCARD_DEPTH)), "aio"},
		{format(cx, "%scdn.test:443", repeated("a.", WILDCARD_DEPTH + 1)), "io"},
		{"203.0.113.1:443", "io"},
		{"10.0.0.5:9", "aio"},
		{"10.0.0.5:53", "io"},
		{"10.0.0.6:5432", "aio"},
		{"10.0.0.6:443", "o"},
		{"10.0.0.1:53", "io"},
		{"10.0.0.1:80", "o"},
		{"10.0.0.2:53", "o"},
		{"[2001:db8::1]:443", "o"},
		{"[fd00::1]:22", "aio"},
		{"[::1]:5432", "aio"},
		{"localhost:80", "o"},
	};

	for (enum network mode = 0; mode < NETWORK_COUNT; mode++) {
		struct project project =
			project_with(mode, "good.test forge.test:22 *.cdn.test 10.0.0.5 "
					   "10.0.0.6:5432 fd00::1 localhost:5432");

		EACH(row, rows)
			EXPECT(reaches(&project, row->wanted) ==
				       !!strchr(row->modes, letters[mode]),
			       "%s in %s", row->wanted, network_names[mode]);
	}
}

static void a_refusal_offers_the_grant_that_lifts_it(NO_STATE)
{
	static const char *const refused[] = {"a.test:443", "a.test:22", "10.0.0.5:80",
					      "[fd00::1]:22", "localhost:3000"};

	EACH(wanted, refused) {
		struct project project = project_with(NETWORK_ALLOWLIST, "");
		struct verdict verdict = reach(&project, *wanted);

		EXPECT(verdict.remedy.values.count == 1, "%s", *wanted);
		project = project_with(NETWORK_ALLOWLIST, verdict.remedy.values.items[0]);
		assert_true(reaches(&project, *wanted));
		project.network = NETWORK_NONE;
		assert_int_equal(reach(&project, *wanted).remedy.values.count, 0);
	}
}

static void only_live_net_grants_of_a_running_project_count(NO_STATE)
{
	struct project project = project_with(NETWORK_ALLOWLIST, "");
	struct destinations granted = {0};

	give(&project, (struct grant){.kind = KIND_NET,
				      .value = "@preset",
				      .hosts = split("a.test b.test"),
				      .expires_at = NOW + 1});
	give(&project, (struct grant){.kind = KIND_API, .value = "api.test"});
	assert_true(reaches(&project, "b.test:443"));
	assert_false(reaches(&project, "api.test:443"));
	project.grants[0].expires_at = NOW;
	assert_false(reaches(&project, "b.test:443"));
	project.network = NETWORK_OPEN;
	project.enabled = false;
	assert_int_equal(reach(&project, "b.test:443").reason, REASON_DISABLED);
	project = project_with(NETWORK_ALLOWLIST, "a.test 'b c'");
	EXPECT_ERROR(destinations_granted(cx, &project, NOW, &granted), EBADMSG,
		     "invalid grant net 'b c'", "b c");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(only_plain_spellings_are_ranges),
		TEST(a_range_has_what_differs_only_after_its_prefix),
		TEST(a_resolver_may_name_its_interface),
		TEST(a_destination_has_one_spelling),
		TEST(a_bad_destination_is_told_why),
		TEST(whatever_is_accepted_is_harmless_and_stays_as_it_is),
		TEST(each_mode_reaches_its_share),
		TEST(a_refusal_offers_the_grant_that_lifts_it),
		TEST(only_live_net_grants_of_a_running_project_count),
	};

	return RUN("destination", tests);
}
