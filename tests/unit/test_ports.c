/* The value of a `port` grant, and which listeners are published. */
#include "lib/host/publication.h"
#include "tests/unit/support.h"

enum { OURS = 70000, THEIRS = 70001 };

static void a_mapping_is_read_as_people_type_it(NO_STATE)
{
	static const char *const spellings[] = {"8080:3000",
						" 8080 : 3000 ",
						"8080:3000/tcp",
						"8080:3000/TCP",
						"127.0.0.1:8080:3000",
						"[::1]:8080:3000",
						"localhost:8080:3000",
						"8080:localhost:3000",
						"8080->3000",
						"08080:03000",
						"http://localhost:8080:3000"};
	struct port_map map;

	for (size_t i = 0; i < COUNT(spellings); i++) {
		OK(port_map_parse(cx, spellings[i], &map));
		EXPECT(map.machine == 8080 && map.project == 3000, "%s", spellings[i]);
	}
	OK(port_map_parse(cx, "http://localhost:1024/", &map));
	EXPECT(map.machine == 1024 && map.project == 1024, "one number");
	OK(port_map_parse(cx, "65535:1", &map));
	EXPECT(map.machine == 65535 && map.project == 1, "the ends");
}

static void a_bad_mapping_is_told_why(NO_STATE)
{
	static const char *const cases[][2] = {
		{"", "8080:3000"},
		{"web", "8080:3000"},
		{"8080:", "8080:3000"},
		{":3000", "8080:3000"},
		{"8080:3000:1", "8080:3000"},
		{"8080:-1", "8080:3000"},
		{"1023:80", "below 1024"},
		{"80", "as in 8080:80"},
		{"8080:0", "from 1 to 65535"},
		{"65536:80", "from 1 to 65535"},
		{"4294975376:80", "from 1 to 65535"},
		{"8080:3000/udp", "only TCP"},
		{"8080-8090:3000-3010", "a range"},
		{"0.0.0.0:8080:3000", "localhost only"},
		{"[::]:8080:3000", "localhost only"},
	};
	struct port_map map;

	for (size_t i = 0; i < COUNT(cases); i++)
		EXPECT_ERROR(port_map_parse(cx, cases[i][0], &map), EINVAL, cases[i][1],
			     cases[i][0]);
}

static struct listener listener(const char *address, unsigned port)
{
	struct listener result = {.port = port};

	EXPECT(range_parse(address, &result.address), "%s", address);
	return result;
}

static void grants_come_first_and_claims_keep_listeners_off(NO_STATE)
{
	struct listener inside[] = {listener("0.0.0.0", 80),	 listener("127.0.0.1", 3000),
				    listener("::1", 3000),	 listener("::", 4000),
				    listener("127.0.0.2", 4001), listener("::1", 5432),
				    listener("::1", 8080),	 listener("::1", 9000)};
	struct port_claim claims[] = {{8080, 80, .uid = OURS},	 {4000, 4000, .uid = OURS},
				      {5432, 0, .uid = OURS},	 {9000, 1, .uid = THEIRS},
				      {7000, 3000, .uid = OURS}, {7000, 0, .uid = THEIRS},
				      {7001, 3001, .uid = OURS}};
	static const unsigned expected[][3] = {
		{8080, 80, OBSTACLE_NONE},	{4000, 4000, OBSTACLE_NONE},
		{7000, 3000, OBSTACLE_CLAIMED}, {7001, 3001, OBSTACLE_NO_LISTENER},
		{80, 80, OBSTACLE_LOW_PORT},	{3000, 3000, OBSTACLE_NONE},
		{4001, 4001, OBSTACLE_ADDRESS}, {5432, 5432, OBSTACLE_CLAIMED},
		{8080, 8080, OBSTACLE_CLAIMED}, {9000, 9000, OBSTACLE_CLAIMED}};
	struct publications found;

	OK(publications_list(cx, OURS, (struct listeners){inside, COUNT(inside)},
			     (struct port_claims){claims, COUNT(claims)}, &found));
	assert_int_equal(found.count, COUNT(expected));
	for (size_t i = 0; i < found.count; i++)
		EXPECT(found.items[i].map.machine == expected[i][0] &&
			       found.items[i].map.project == expected[i][1] &&
			       found.items[i].obstacle == expected[i][2],
		       "%u:%u", expected[i][0], expected[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_mapping_is_read_as_people_type_it),
		TEST(a_bad_mapping_is_told_why),
		TEST(grants_come_first_and_claims_keep_listeners_off),
	};

	return RUN("ports", tests);
}
