/* Which names leave a request, and which packages need none. */
#include "lib/syntax/apt_script.h"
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

static void an_install_counts_only_if_it_is_run_after_the_update(NO_STATE)
{
	struct words following = WORDS(
		"sudo apt update&&sudo apt install jq",
		"source x && eval 'sudo apt-get update -qq && sudo apt-get -y install jq' "
		"</dev/null",
		"retry $SUDO apt update 2>&1 | tail\nif ! X=1 $SUDO apt-get \\\n install jq; then",
		"apt update # first\ntimeout 60 sudo -E /usr/bin/apt -o A=b -t sid install jq",
		"(sudo apt update); echo ${#x}; xargs sudo apt-get install <list");
	struct words alone = WORDS(
		"", "sudo apt update && pip install x", "sudo apt install jq; sudo apt update",
		"sudo apt update\n# sudo apt install jq", "apt update # ; apt install jq",
		"sudo apt update; echo 'now run sudo apt install jq'",
		"sudo apt update; apt search install; make install",
		"case $1 in a) sudo apt update;; b) sudo apt install jq;; esac");

	for (size_t i = 0; i < following.count; i++)
		EXPECT(script_installs_after_update(cx, following.items[i]) == 1, "%s",
		       following.items[i]);
	for (size_t i = 0; i < alone.count; i++)
		EXPECT(script_installs_after_update(cx, alone.items[i]) == 0, "%s", alone.items[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(only_names_of_the_internet_are_public),
		TEST(a_package_is_installed_only_as_it_was_asked_for),
		TEST(an_install_counts_only_if_it_is_run_after_the_update),
	};

	return RUN("requests", tests);
}
