"""`mount` grants."""

import json

import pytest

DATA = "/home/alice/data"


@pytest.fixture
def box(box):
    box.ok("mkdir -m 700 ~/data; umask 077; echo owner > ~/data/file", user="alice")
    return box


def test_owner_and_project_edit_the_same_files(box):
    box.do(f"allow app mount {DATA}:/data:rw")
    assert box.inside("cd /data; stat -c %U file; echo project | tee -a file > new") == "proj-app\n"
    assert box.ok("cat ~/data/{file,new}", user="alice") == "owner\nproject\nproject\n"
    assert box.ok(f"stat -c %U:%G {DATA}/new") == "alice:alice\n"
    assert {"nosuid", "nodev"} <= set(box.inside("findmnt -no OPTIONS /data").split(","))
    assert box.ok("ls -A /data") == ""
    box.do(f"revoke app mount {DATA}:/data:rw")
    assert box.inside("ls -A /data") == ""


def test_there_may_be_more_mounts_than_the_session_has_descriptors(box):
    box.write("/etc/security/limits.d/app.conf", "proj-app soft nofile 64\n")
    box.do(["allow", "app", "mount", *(f"{DATA}:/srv/{number}:ro" for number in range(100))])
    check = "cat /srv/*/file | wc -l; ulimit -Sn"
    assert box.inside(check) == box.ok(["su", "-", "proj-app", "-c", check]) == "100\n64\n"


def test_each_of_several_mounts_is_mapped_for_its_own_owner_and_group(box):
    owners = ["alice:alice", "alice:alice", "bob:bob", "bob:carol", "alice:alice"]
    sources = [f"/home/alice/many/{number}" for number in range(len(owners))]
    box.ok(["mkdir", "-p", "-m", "700", *sources], "alice")
    for number, source in enumerate(sources):
        box.ok(["chown", owners[number], source])
        box.do(f"allow app mount {source}:/many/{number}:rw")
    box.inside("for each in /many/*; do touch $each/made || exit; done")
    assert box.ok("stat -c %U:%G /home/alice/many/*/made").split() == owners


def test_a_mount_is_read_only_unless_it_says_rw(box):
    box.do(f"allow app mount {DATA}:/data")
    assert box.show()["grants"][0]["value"] == f"{DATA}:/data:ro"
    assert box.inside("cat /data/file") == "owner\n"
    assert "Read-only" in box.enter("touch /data/new").err
    box.do(f"allow app mount {DATA}:/data:rw")
    box.inside("touch /data/new")
    assert len(box.show()["grants"]) == 1


def test_targets_in_the_home_with_odd_names_and_nested(box):
    box.ok("mkdir -p ~/'a:b c' ~/data/sub; echo odd > ~/'a:b c'/f", user="alice")
    inner = "/home/alice/a\\:b c:/home/proj-app/work/shared/sub"
    box.do(["allow", "app", "mount", inner, f"{DATA}:/home/proj-app/work/shared", f"{DATA}:{DATA}"])
    assert box.inside(f"cat work/shared/sub/f {DATA}/file; touch work/mine") == "odd\nowner\n"
    assert box.inside("ls /home/alice") == "data\n"


def test_the_setuid_trap_is_closed_at_allow_and_at_each_entry(box):
    box.do(f"allow app mount {DATA}:/data:rw")
    assert (
        box.inside("cp /usr/bin/id /data; chmod 4755 /data/id /data; /data/id -un") == "proj-app\n"
    )
    assert box.ok(f"{DATA}/id -un") == "alice\n"
    assert "Permission denied" in box.run(f"{DATA}/id -un", user="proj-app").err
    by_group = "usermod -aG alice proj-app; chmod g+x /home/alice"
    for opening in ("chmod o+x /home/alice", "setfacl -m u:proj-app:x /home/alice", by_group):
        box.ok(opening)
        refused = box.enter("true")
        assert refused.status == 125 and "no project can enter" in refused.err
        box.rejects(f"allow app mount {DATA}:/other:rw", "no project can enter")
        box.ok("setfacl -b /home/alice; chmod 700 /home/alice")
        box.inside("true")
    box.rejects("allow app mount /home/alice:/other:rw", "no project can enter")


def test_a_link_in_the_target_is_not_followed(box):
    box.do(f"allow app mount {DATA}:/home/proj-app/work/sudoers.d:rw")
    box.ok("ln -s /etc ~/work", user="proj-app")
    box.rejects(f"allow app mount {DATA}:/home/proj-app/work/other", "link")
    refused = box.enter("true")
    assert refused.status == 125 and "is a link" in refused.err and "revoke" in refused.err
    box.ok("rm /home/proj-app/work")
    assert box.inside("cat work/sudoers.d/file") == "owner\n"


def test_a_link_in_the_source_is_not_followed(box):
    box.ok("mkdir ~/data/sub ~/.ssh; echo key > ~/.ssh/id; ln -s data ~/alias", user="alice")
    box.do(f"allow app mount /home/alice/alias:/data:rw {DATA}/sub:/sub")
    box.inside("ln -s ../.ssh /data/planted")
    box.rejects(f"allow app mount {DATA}/planted:/keys", "link")
    box.do("add-project web")
    box.do(f"allow web mount {DATA}:/data:rw")
    box.inside("rmdir /data/sub; ln -s ../.ssh /data/sub", "web")
    refused = box.enter("cat /sub/id")
    assert (refused.status, refused.out) == (125, "") and "link" in refused.err


def test_a_shared_directory_counts_as_writable_by_projects(box):
    box.script(f"{DATA}/tool", "echo ran")
    box.do(f"allow app run {DATA}/tool")
    box.do("add-project web")
    box.do(f"allow web mount {DATA}:/data:ro")
    box.inside(f"sudo {DATA}/tool")
    box.do(f"allow web mount {DATA}:/data:rw")
    assert "has become unsafe" in box.enter(f"sudo {DATA}/tool").err


def test_without_id_mapping_it_falls_back_or_says_why(box):
    box.ok(
        "mkdir /srv/plain; mount -t ramfs none $_; echo x > /srv/plain/f; chown alice /srv/plain"
    )
    box.rejects("allow app mount /srv/plain:/plain:rw", "no id-mapped mounts")
    box.do("allow app mount /srv/plain:/plain:ro")
    assert box.inside("cat /plain/f") == "x\n"
    box.ok("chmod 777 /srv/plain")
    box.do("allow app mount /srv/plain:/plain:rw")
    box.inside("touch /plain/new")


def test_roots_files_are_never_mapped(box):
    box.do("allow app mount /etc:/hosts-etc")
    assert box.enter("cat /hosts-etc/passwd").status == 0
    assert box.enter("cat /hosts-etc/shadow").status == 1
    box.rejects("allow app mount /root:/data:rw", "belongs to root")


@pytest.mark.parametrize(
    "value, cause",
    [
        (DATA, "SOURCE:TARGET"),
        (f"{DATA}:/data:wr", "SOURCE:TARGET"),
        ("data:/data", "not an absolute path"),
        ("/home/alice/nothing:/data", "not a folder"),
        (f"{DATA}/file:/data", "not a folder"),
        (f"{DATA}:/etc/sudoers.d", "nothing is mounted in /etc"),
        (f"{DATA}:/data/../etc", "'..'"),
        (f"{DATA}:/", "would hide"),
        (f"{DATA}:/home/proj-app", "would hide"),
        ("/home/proj-app:/data", "belongs to a project"),
    ],
)
def test_bad_mounts_change_nothing(box, value, cause):
    box.rejects(["allow", "app", "mount", value], cause)


def test_a_revoked_mount_counts_as_writable_while_a_session_has_it(box):
    box.script(f"{DATA}/tool", "echo ran")
    box.do(f"allow app mount {DATA}:/data:rw")
    session = box.start_inside("echo in; cat")
    box.do(f"revoke app mount {DATA}:/data:rw")
    box.rejects(f"allow app run {DATA}/tool", "a project can write")
    session.communicate()
    box.do(f"allow app run {DATA}/tool")
    assert box.inside(f"sudo {DATA}/tool") == "ran\n"


@pytest.mark.parametrize("source", ["/home/alice", "/run", "/"])
def test_sources_that_hold_keys_and_sockets_need_unsafe(box, source):
    box.rejects(f"allow app mount {source}:/data", "broad-mount")
    box.do(f"allow app mount {source}:/data --unsafe")
    assert box.inside("ls /data") != ""


def needs_unsafe(box, source, words, access="ro"):
    refused = box.rejects(["allow", "app", "mount", f"{source}:/data:{access}"], "(broad-mount)")
    assert words in refused.err, refused


def is_ordinary(box, source, access="rw"):
    assert box.do(["allow", "app", "mount", f"{source}:/data:{access}"]).err == ""
    box.do(["revoke", "app", "mount", f"{source}:/data:{access}"])


def bind(box, path, user="alice"):
    box.ok(["python3", "-c", f"import socket as s; s.socket(s.AF_UNIX).bind({path!r})"], user)


@pytest.mark.parametrize("user", ["alice", "bob"])
def test_hidden_directories_of_a_home_need_unsafe_unless_they_are_caches(box, user):
    private = ".ssh .ssh/keys .gnupg .aws .kube .docker .config .config/gh .local .local/bin"
    private += " .cargo .m2 .mozilla .cachet .some-new-tool snap"
    programs = "bin go/bin .rustup .cargo/bin .nvm"
    ordinary = ".cache .cache/pip .npm .cargo/registry .m2/repository src/web/.git src/web/bin"
    box.ok(f"cd; mkdir -p {private} {programs} {ordinary}", user)
    for name in private.split():
        needs_unsafe(box, f"/home/{user}/{name}", "credentials, settings or start-up files")
    for name in programs.split():
        needs_unsafe(box, f"/home/{user}/{name}", "programs that its owner runs", "rw")
        is_ordinary(box, f"/home/{user}/{name}", "ro")
    for name in ordinary.split():
        is_ordinary(box, f"/home/{user}/{name}")


def test_a_home_is_known_wherever_it_lies(box):
    box.ok("mkdir -p /var/people; useradd -m -d /var/people/dan -K HOME_MODE=0700 dan")
    box.ok("ln -s /var/people /people; usermod -d /people/dan dan; useradm set app owners dan")
    box.ok("install -d -o dan -g dan /people/dan/{.kube,data}")
    needs_unsafe(box, "/people/dan/.kube", "credentials")
    needs_unsafe(box, "/people", "of the home /var/people/dan")
    is_ordinary(box, "/people/dan/data")


def test_directories_for_sockets_need_unsafe_even_while_empty(box):
    sources = "/run/dbus /run/user/1000/gnupg /tmp/.X11-unix /tmp/ssh-abc /tmp/tmux-1000 /var/tmp"
    box.ok(f"mkdir -p {sources} /tmp/samples")
    for source in [*sources.split(), "/var/run/dbus"]:
        needs_unsafe(box, source, "agents or daemons")
    is_ordinary(box, "/tmp/samples", "ro")


def test_a_read_only_mount_does_not_stop_a_connect(box):
    box.ok("mkdir -p ~/data/a/b", "alice")
    serve = f"import socket as s; l = s.socket(s.AF_UNIX); l.bind('{DATA}/a/b/agent'); l.listen()"
    box.start(["python3", "-c", f"{serve}; print(flush=True); input()"], "alice").stdout.readline()
    needs_unsafe(box, DATA, f"{DATA}/a/b/agent is a socket")
    box.do(f"allow app mount {DATA}:/data --unsafe")
    assert box.show()["grants"][0]["unsafe"] == ["broad-mount"]
    call = "import socket as s; s.socket(s.AF_UNIX).connect('/data/a/b/agent')"
    box.inside(["python3", "-c", call])


@pytest.mark.parametrize(
    "line, words",
    [
        ("mkfifo old/pipe", "is a FIFO"),
        ("mkdir old/.ssh", "old/.ssh holds credentials"),
        ("mkdir old/.aws; touch old/.aws/credentials", "credentials holds credentials"),
        ("install -m 600 /dev/null old/id_ed25519", "id_ed25519 holds credentials"),
        ("mkfifo $'old/\\e[2J\\n'", r"\x1b[2J"),
        ("ln -s data/old ~/.gnupg", "/home/alice/.gnupg is a link to"),
        ("ln -s data/file ~/.bash_login", "/home/alice/.bash_login is a link to"),
        ("mkdir ~/.config; ln -s ../data/old ~/.config/gh", ".config/gh is a link to"),
    ],
)
def test_what_lies_beneath_the_source_counts(box, line, words):
    tree = "git init -q; mkdir old .config .docker; touch .npmrc .env id_rsa; ln -s ~/.ssh keys"
    box.ok(f"mkdir ~/.ssh; cd ~/data; umask 022; {tree}; ln -s data ~/alias", "alice")
    box.ok("ln -s .loop ~/.loop; ln -s data/old ~/.cache", "alice")
    is_ordinary(box, DATA)
    box.ok(f"cd ~/data; {line}", "alice")
    needs_unsafe(box, DATA, words)


def test_a_hidden_directory_that_is_a_link_counts_by_its_name(box):
    box.ok("mkdir -p ~/data/{bin,share/pnpm/store}; ln -s data ~/.local", "alice")
    needs_unsafe(box, "/home/alice/.local/bin", "/home/alice/.local is a link")
    is_ordinary(box, "/home/alice/.local/share/pnpm/store")


def test_the_search_is_bounded_and_a_large_directory_hides_no_other(box):
    fill = "seq 30000 | xargs touch; seq -f d%g 6000 | xargs mkdir"
    box.ok(f"cd ~/data && mkdir a z && cd a && {{ {fill}; }}", "alice")
    is_ordinary(box, DATA)
    bind(box, f"{DATA}/z/socket")
    needs_unsafe(box, DATA, "z/socket")


@pytest.mark.parametrize(
    "line, words",
    [
        (f"ln -s {DATA}/file /usr/local/bin/tool", "/usr/local/bin/tool is a link"),
        ("mkdir -p ~alice/.local/bin; ln -s ../../data/file $_/tool", ".local/bin/tool is a link"),
        (f"echo '@daily root sh {DATA}/file' >/etc/cron.d/job", "/etc/cron.d/job uses"),
        (f"echo '@daily {DATA}/file' | crontab -u alice -", "crontabs/alice uses"),
        (f"echo ExecStart=-{DATA}/file >/etc/systemd/system/a.service", "a.service uses"),
    ],
)
def test_a_directory_that_others_run_from_is_unsafe_to_write(box, line, words):
    box.ok(f"echo '@daily root tar cf /root/backup {DATA}' >/etc/cron.d/backup")
    box.ok("crontab -u proj-app -", stdin=f"@daily {DATA}/file\n")
    is_ordinary(box, DATA)
    box.ok(line)
    needs_unsafe(box, DATA, words, "rw")
    is_ordinary(box, DATA, "ro")


def test_system_directories_are_unsafe_to_write(box):
    system = "/usr/local/bin /etc/cron.d /opt/tool /var/spool/jobs"
    box.ok(f"install -d -m 777 {system} /srv/drop /var/cache/builds")
    for source in system.split():
        needs_unsafe(box, source, "may run or obey", "rw")
        is_ordinary(box, source, "ro")
    is_ordinary(box, "/srv/drop")
    is_ordinary(box, "/var/cache/builds")


def test_a_stored_mount_that_is_now_unsafe_keeps_working(box):
    box.ok("mkdir ~/.kube; echo old > ~/.kube/config", "alice")
    box.do(f"allow app mount {DATA}:/data")
    box.edit_state(
        lambda state: state["projects"][0]["grants"][0].update(value="/home/alice/.kube:/data:ro")
    )
    assert box.inside("cat /data/config") == "old\n"
    profile = box.do("export").out
    assert not box.do("apply - --json", profile).json()["changed"]
    box.do("revoke app mount /home/alice/.kube:/data:ro")
    box.rejects("apply -", "broad-mount", stdin=profile)
    mount = {"value": "/home/alice/.kube:/data:ro", "unsafe": ["broad-mount"]}
    project = {"name": "app", "allow": {"mount": [mount]}}
    box.do("apply -", json.dumps({"version": 1, "projects": [project]}))
    assert box.inside("cat /data/config") == "old\n"
