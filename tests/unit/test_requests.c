/* Which names leave a request, and which packages need none. */
#include "lib/syntax/dpkg_status.h"
#include "lib/syntax/public_name.h"
#include "tests/unit/support.h"

static void only_names_of_the_internet_are_public(NO_STATE)
{
	struct words public = split("pypi.org a.b.example.com notlocal.dev x.xn--p1ai local.com "
				    "myoffice.example.org example.org comment.net");
	struct words private =
		split("wiki nas.local a.b.internal x.localhost router.lan x.home.arpa "
		      "1.0.0.10.in-addr.arpa useradm-audit.invalid pc.mshome.net "
		      "fritz.box 10.0.0.0x1 a.b wiki.office.example.org x.old.net "
		      "office.example.org pypi.org.svc.cluster.local");
	struct words domains = {0};

	OK(search_domains_parse(cx,
				"nameserver 10.0.0.1\n# search org\ndomain old.net\r\n"
				"search\tOffice.Example.org. . # comment.net",
				&domains));
	for (size_t i = 0; i < public.count; i++)
		EXPECT(is_public_name(public.items[i], domains), "%s", public.items[i]);
	for (size_t i = 0; i < private.count; i++)
		EXPECT(!is_public_name(private.items[i], domains), "%s", private.items[i]);
}

#define STANZA(name, status, architecture) \
	"Package: " name "\nStatus: " status "\nArchitecture: " architecture "\nVersion: " \
	"1:2-3\n\n"

static void a_package_is_installed_only_as_it_was_asked_for(NO_STATE)
{
	static const char *const stanzas[] = {
		STANZA("both", "install ok installed", "i386"),
		STANZA("both", "install ok installed", "amd64"),
		STANZA("dpkg", "install ok installed", "amd64"),
		STANZA("foreign", "install ok installed", "i386"),
		STANZA("g++", "hold ok installed", "all"),
		STANZA("half", "install ok half-installed", "amd64"),
		STANZA("broken", "install reinstreq installed", "amd64"),
		STANZA("gone", "deinstall ok config-files", "amd64"),
		STANZA("never", "install ok not-installed", "amd64"),
	};
	struct words there = split("both both:i386 both:amd64=1:2-3 both:native foreign:i386 g++ "
				   "g++:all g++:amd64 g++=1:2-3");
	struct words missing =
		split("bot both+ both- both=2-3 both=1:2 both= both: both:arm64 both/sid "
		      "both:amd64x foreign foreign:native g+ g++:i386 half broken "
		      "gone never");
	struct packages packages = {0};

	for (size_t i = 0; i < COUNT(stanzas); i++)
		OK(packages_parse(cx, content_of(format(cx, "%s", stanzas[i])), &packages));
	for (size_t i = 0; i < there.count; i++)
		EXPECT(package_installed(packages, there.items[i]), "%s", there.items[i]);
	for (size_t i = 0; i < missing.count; i++)
		EXPECT(!package_installed(packages, missing.items[i]), "%s", missing.items[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(only_names_of_the_internet_are_public),
		TEST(a_package_is_installed_only_as_it_was_asked_for),
	};

	return RUN("requests", tests);
}
