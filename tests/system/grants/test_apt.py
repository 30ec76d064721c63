"""`apt` grants, against a repository that the test makes."""

import pytest

from tests.machine import wait_until
from tests.system.apt_repository import PACKAGES, publish


@pytest.fixture
def box(box, repository):
    publish(box, repository)
    box.do("allow app apt jq g++ libssl-dev python3.11-dev")
    box.inside("sudo apt update")
    return box


def installed(box):
    lines = box.ok(["dpkg-query", "-Wf", "${db:Status-Status} ${Package}\n"]).splitlines()
    return {line.split()[1] for line in lines if line.startswith("installed")} & set(PACKAGES)


@pytest.mark.sampled
@pytest.mark.parametrize(
    "line, packages",
    [
        ("sudo apt install jq -y", "jq libjq"),
        ("sudo apt-get install -y libssl-dev python3.11-dev", "libssl-dev python3.11-dev"),
        ("sudo apt-get -y -qq install --no-install-recommends g++", "g++"),
        ("sudo DEBIAN_FRONTEND=noninteractive apt-get update -qq", ""),
        ("sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y jq", "jq libjq"),
        ("sudo -E apt-get install jq", "jq libjq"),
        ("sudo -n -k apt-get update -y", ""),
        ("sudo apt-get -o DPkg::Lock::Timeout=60 install --yes jq", "jq libjq"),
        ("sudo apt -y install jq=1.6-2.1+deb12u1", "jq libjq"),
        ("sudo /bin/apt-get --quiet=2 --assume-yes install -- g++:all", "g++"),
        ("sudo apt-get install -s jq", ""),
        ("sudo -n true", ""),
        (
            "printf 'g++\\nlibssl-dev\\n' > list\n"
            'while read -r p; do sudo apt-get install -y "$p"; done < list',
            "g++ libssl-dev",
        ),
    ],
)
def test_usual_spellings_work_and_are_recorded(box, line, packages):
    box.inside(line)
    assert installed(box) == set(packages.split())
    assert {item["package"] for item in box.show()["installed"]} == set(packages.split())


REFUSED = {
    "apt-get install jq-": "jq-",
    "apt-get install jq=1.6-": "jq=1.6-",
    "apt-get install jq less-": "less-",
    "apt-get install ./x.deb": "./x.deb",
    "apt-get install jq/sid": "jq/sid",
    "apt install 'j*'": "j*",
    "apt install '?name(jq)'": "?name(jq)",
    "apt install '^jq$'": "^jq$",
    "apt-get -c /tmp/conf update": "-c",
    "apt-get update -o APT::Update::Pre-Invoke::=id": "APT::Update::Pre-Invoke::=id",
    "apt-get update -yoDir::Etc=/tmp": "Dir::Etc=/tmp",
    "apt-get install jq --allow-unauthenticated": "--allow-unauthenticated",
    "apt-get install jq --no-install-rec": "--no-install-rec",
    "apt-get install jq -t sid": "-t",
    "apt-get install jq --purge": "--purge",
    "apt-get update jq": "jq",
    "apt remove jq": "remove",
    "apt changelog jq": "changelog",
    "apt upgrade": "upgrade",
    "apt-get install 'jq^'": "jq^",
    "apt-get install jq --install-suggests=yes": "yes",
    "apt-get install jq --no-install-suggests=yes": "--no-install-suggests=yes",
    "apt-get install jq --allow-downgrades": "--allow-downgrades",
    "apt-get install jq --autoremove": "--autoremove",
    "apt-get install jq -f": "-f",
    "apt-get update --Allow-Insecure-Repositories": "--Allow-Insecure-Repositories",
    **{
        f"apt-get install jq -o {setting}": setting
        for setting in (
            "acquire::check-valid-until=False",
            "Acquire::https::Verify-Peer=false",
            "Acquire::http::Proxy=http://localhost:1",
            "Acquire::http::Dl-Limit=1",
            "Acquire::http::Timeout=0",
            "apt::get::allowunauthenticated=1",
            "apt::cmd::pattern-only=off",
            "APT::Get::Remove=true",
            "APT::Install-Suggests=true",
            "Dpkg::Options::=--force-confnew",
            "Dpkg::Options::=--force-overwrite",
            "dpkg::pre-invoke::=id",
        )
    },
}


def test_other_spellings_are_refused_by_name_and_cannot_be_approved(box):
    for line, argument in REFUSED.items():
        refused = box.enter(f"sudo {line}")
        assert refused.status == 1 and f"may not give '{argument}'" in refused.err, line
    assert box.requests() == [] and installed(box) == set()


def test_a_missing_grant_is_named_with_its_remedy(box):
    refused = box.enter("sudo apt install -y jq nmap")
    assert refused.err == (
        "useradm: app may not install 'nmap'. An owner can allow it:\n"
        f"    once:    sudo useradm approve {box.requests()[0]['id']}\n"
        "    always:  sudo useradm allow app apt nmap\n"
        "To wait for the answer: useradm status --wait\n"
    )
    assert installed(box) == set()


def test_a_shell_is_refused_with_the_direct_form(box):
    refused = box.enter("sudo sh -c 'apt-get update && apt-get install -y jq'")
    direct = refused.err.splitlines()[1].strip()
    assert direct == "sudo apt-get update && sudo apt-get install -y jq"
    box.inside(direct)


def test_a_granted_name_that_does_not_exist_is_no_regex(box):
    assert "Inst gg-13" in box.ok("apt-get install -s g++-13")
    box.do("allow app apt g++-13")
    result = box.enter("sudo apt-get install g++-13")
    assert result.status == 100 and "g++-13" in result.err and installed(box) == set()


def test_an_install_never_removes(box):
    assert "Remv less" in box.ok("apt-get install -s rival")
    box.do("allow app apt rival")
    assert box.enter("sudo apt-get install -y rival").status == 100
    box.ok("test -x /usr/bin/less")


def test_scripts_get_no_question_and_no_input(box):
    box.inside("DEBIAN_FRONTEND=dialog sudo -E apt-get install g++", stdin="typed\n")
    assert box.read("/root/postinst") == "noninteractive l input=\n"


@pytest.mark.parametrize(
    "lock, line",
    [("/var/lib/dpkg/lock-frontend", "install g++"), ("/var/lib/apt/lists/lock", "update")],
)
def test_it_waits_for_the_lock(box, lock, line):
    hold = f"import fcntl; f = open('{lock}', 'w'); fcntl.lockf(f, fcntl.LOCK_EX); print(); input()"
    holder = box.start(["python3", "-uc", hold])
    holder.stdout.readline()
    waiter = box.start_inside(f"sudo apt-get {line}")
    assert waiter.first_line.startswith(f"useradm: waiting for {lock}, which pid ")
    holder.communicate("\n")
    waiter.communicate()
    assert waiter.returncode == 0


def test_two_projects_at_once_each_get_their_own_record(box):
    box.do("add-project web")
    box.do("allow web apt 'python3-*'")
    line = "useradm enter {} -- sh -c 'sudo apt-get update && sudo apt-get install {}'"
    jobs = [box.start(line.format(*pair)) for pair in [("app", "g++"), ("web", "python3-yaml")]]
    wait_until(lambda: all(job.poll() is not None for job in jobs), 100)
    assert [job.returncode for job in jobs] == [0, 0]
    assert [item["package"] for item in box.show("web")["installed"]] == ["python3-yaml"]
    assert "installed  g++ 1" in box.do("show app").out


def test_globs_that_cover_too_much_need_unsafe(box):
    for glob in ("*", "lib*", "linux-*", "openssh*", "linux-image-6*", "libpam-s*"):
        box.rejects(["allow", "app", "apt", glob], "--unsafe")
    for value in ("py*on", "jq=1.6", "Jq", "./x.deb", "jq-"):
        box.rejects(["allow", "app", "apt", value], "cannot allow")
    box.do("allow app apt '*' --unsafe")
    box.inside("sudo apt-get install nmap")
    assert box.enter("sudo apt-get install nmap-").status == 1


def test_routine_options_reach_apt(box):
    for line in (
        "update -o APT::Acquire::Retries=3 -o Acquire::http::Timeout=30 -o Acquire::ForceIPv4=true",
        "--allow-releaseinfo-change update",
        "update --allow-releaseinfo-change-suite --allow-releaseinfo-change=yes -e any",
        "update -o acquire::RETRIES=5 -o Acquire::Languages=none -o Acquire::PDiffs=No",
        "update -o Acquire::http::No-Cache=True -o Acquire::http::Pipeline-Depth=0",
        "-u --Assume-Yes=true install --install-recommends=no --install-suggests=0 g++",
        "install -o Debug::pkgProblemResolver=yes g++",
        "install -o dpkg::options::=--FORCE-CONFOLD -o DPKG::Use-Pty=off libssl-dev",
    ):
        box.inside(f"sudo apt-get {line}")
    assert installed(box) == {"g++", "libssl-dev"}
    for quiet in ("-q 2", "-q2", "-yq 2", "-q=2", "--quiet 2", "-qq", "-qyq", "-o quiet=2"):
        assert box.inside(f"sudo apt-get {quiet} update") == "", quiet
    assert box.inside("sudo apt-get -q update") != ""


def test_input_is_not_remarked_on(box):
    assert box.enter("echo y | sudo apt-get -qq update").err == ""


@pytest.mark.parametrize(
    "grant, operand, real",
    [
        ("tool-*", "tool-alias", "stranger"),
        ("tool-*", "tool-alias+", "stranger"),
        ("tool-*", "tool-alias:native", "stranger"),
        ("tool-*", "tool-real=9", "stranger"),
        ("tool-*", "-qq tool-impl tool-alias", "stranger"),
        ("tool-*", "--reinstall -m -o quiet=9 -o APT::Color=1 tool-alias", "stranger"),
        ("tool-real", "tool-real=9", "stranger"),
        ("nmap+", "nmap+", "nmap"),
        ("jq", "tool-alias", "stranger"),
    ],
)
def test_the_real_package_needs_the_grant(box, grant, operand, real):
    box.do(["allow", "app", "apt", grant])
    line = f"sudo apt-get install {operand}"
    refused = box.enter(line)
    assert refused.status == 1 and f"may not install '{real}'" in refused.err
    assert real in box.requests()[0]["argv"] and installed(box) == set()
    assert real in box.useradm(f"check app sudo -- apt-get install {operand}").out
    assert box.enter(f"sudo -l apt-get install {operand}").status == 1
    assert f"sudo useradm allow app apt {real}\n" in refused.err
    box.do(f"allow app apt {real}")
    box.inside(line)
    assert real in installed(box)


@pytest.mark.parametrize("answer, grants", [("", []), ("--always", ["stranger"])])
def test_an_approval_is_for_the_real_package(box, answer, grants):
    before = [grant["value"] for grant in box.show()["grants"]]
    assert (
        "apt takes 'tool-alias' to mean 'stranger'" in box.enter("sudo apt install tool-alias").err
    )
    box.do(f"approve {box.requests()[0]['id']} {answer}")
    box.inside("sudo apt install tool-alias")
    assert installed(box) == {"stranger"}
    assert {grant["value"] for grant in box.show()["grants"]} == {*before, *grants}


@pytest.mark.sampled
@pytest.mark.parametrize(
    "grant, operand, packages",
    [
        ("tool-*", "tool-real", "tool-real libjq"),
        ("tool-*", "tool-real+", "tool-real libjq"),
        ("tool-*", "tool-real:all=1", "tool-real libjq"),
        ("tool-*", "tool-own-alias", "tool-impl"),
        ("tool-*", "--only-upgrade tool-impl", ""),
        ("tool-*", "--download-only tool-own-alias", ""),
        ("tool-*", "--reinstall -m -q 2 -o APT::Color=1 tool-own-alias", "tool-impl"),
        ("tool-alias", "tool-alias", "stranger"),
        ("tool-alias", "tool-alias:native g++", "stranger g++"),
        ("virtual++", "virtual++", "stranger"),
    ],
)
def test_covered_packages_dependencies_and_chosen_virtual_names_install(
    box, grant, operand, packages
):
    box.do(["allow", "app", "apt", grant])
    box.inside(f"sudo apt install {operand}")
    assert installed(box) == set(packages.split())


def test_an_installed_provider_is_not_reinstalled_through_its_other_name(box):
    box.do("allow app apt 'tool-*'")
    box.ok("apt-get install -y stranger tool-impl </dev/null; rm /root/postinst")
    refused = box.enter("sudo apt-get install --reinstall tool-alias")
    assert "may not install 'stranger'" in refused.err and not box.path("/root/postinst").exists()
    box.inside("sudo apt-get install --reinstall tool-own-alias")
    assert box.path("/root/postinst").exists()


def test_apt_itself_rejects_what_is_no_one_package(box):
    box.do("allow app apt 'tool-*'")
    for operand in ("tool-shared", "tool-missing", "tool-r.al", "tool-re+al", "tool-real=7"):
        result = box.enter(f"sudo apt-get install tool-impl {operand}")
        assert result.status == 100 and "E: " in result.err, operand
    assert installed(box) == set()


@pytest.mark.parametrize("operand", ["tool-impl+", "tool-own-alias"])
def test_another_name_does_not_avoid_a_stricter_grant(box, operand):
    box.do("allow app apt 'tool-*'")
    box.do("allow app apt tool-impl --auth approve")
    assert "needs an approval" in box.enter(f"sudo apt-get install {operand}").err
    box.do("allow app apt tool-impl --auth password")
    assert box.enter(f"sudo -n apt-get install {operand}").status == 1
    assert installed(box) == set()
    box.inside(f"sudo -S apt-get install {operand}", stdin=box.do("password app").out)
    assert installed(box) == {"tool-impl"}


def test_apt_is_asked_after_the_wait(box):
    box.do("allow app apt 'tool-*'")
    lock = "/var/lib/dpkg/lock-frontend"
    hold = f"import fcntl; f = open('{lock}', 'w'); fcntl.lockf(f, fcntl.LOCK_EX); print(); input()"
    holder = box.start(["python3", "-uc", hold])
    holder.stdout.readline()
    waiter = box.start_inside("sudo apt-get install tool-impl")
    rename = "s/Package: tool-impl/Package: renamed/; s/tool-own-alias/tool-impl/"
    box.ok(f"sed -i '{rename}' /srv/repository/Packages; apt-get update")
    holder.communicate("\n")
    assert "may not install 'renamed'" in waiter.communicate()[0]


def test_apt_is_asked_without_root_and_can_still_read_its_files(box):
    box.do("allow app apt 'tool-*'")
    box.ok("install -m 666 /dev/null /run/askers; mv /usr/bin/apt-get /usr/bin/apt-get.real")
    box.script("/usr/bin/apt-get", 'id -un >>/run/askers; exec /usr/bin/apt-get.real "$@"')
    box.inside("sudo apt-get install jq")
    box.inside("sudo apt-get install tool-impl")
    assert box.read("/run/askers").split() == ["root", "nobody", "root"]
    box.ok("chmod 600 /etc/apt/sources.list")
    assert "may not install 'stranger'" in box.enter("sudo apt-get install tool-alias").err
    box.inside("sudo apt-get install tool-real")
