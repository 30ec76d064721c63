"""useradm apply and export."""


import json

import jsonschema
import pytest

from tests.machine import wait_until
from tests.system.conftest import STATE, Box
from tests.system.profiles import EVERYTHING, FILE, apply, export, from_manual, furnish, profile

SCHEMA = "/usr/share/useradm/profile.schema.json"


def stamps(box):
    """Changes with any write, even of the same bytes."""
    places = "/etc /home /var/lib/useradm /var/log/useradm"
    return box.run(f"find {places} -type f ! -name lock -printf '%p %i %T@ %g\n'").out


def apply_everything(box, wanted):
    furnish(box)
    first = apply(box, wanted)
    assert [len(each["waiting"]) for each in first["projects"]] == [2, 0, 0]
    box.do("secret set web deploy", stdin="hush-hush")
    assert len(apply(box, wanted)["projects"][0]["added"]) == 2


def test_everything_takes_effect_and_round_trips(fresh, layers):
    apply_everything(fresh, EVERYTHING)
    script = "sudo id -u; sudo -u bob deploy test; greet; cat /data/file; git log --oneline | wc -l"
    assert fresh.inside(script, "web") == "0\nbob test hush-hush\nalice\nfigures\n2\n"
    assert "approve" in fresh.enter("sudo deploy prod", "web").err
    assert fresh.inside("git status -s; pwd", "my.site") == "/home/alice/work\n"
    assert fresh.enter("true", "my-site").status == 125
    assert "+ allow apt jq" in fresh.log("web")[0]["detail"]
    fresh.ok("pwck -rq && grpck -r && grep -q proj-web /etc/security/limits.d/useradm.conf")

    exported, before = export(fresh), stamps(fresh)
    assert exported == EVERYTHING
    jsonschema.validate(exported, json.loads(fresh.read(SCHEMA)))
    fresh.ok("mv /usr/local/sbin/deploy /root")
    assert fresh.ok("useradm export | useradm apply --prune -") == "Nothing to change.\n"
    assert not apply(fresh, EVERYTHING)["changed"] and stamps(fresh) == before
    assert fresh.do("export my-site --json").json() == profile(EVERYTHING["projects"][2])

    with Box(layers["installed"]) as other:
        apply_everything(other, exported)
        assert export(other) == exported


def test_a_dry_run_prints_the_plan_that_is_then_carried_out(fresh):
    furnish(fresh)
    fresh.write(FILE, json.dumps(EVERYTHING))
    look = "ls -lnR /home/alice/work/.git; ls -A /var/lib/useradm; stat -c %g /home/alice/work/.git"
    before = stamps(fresh), fresh.run(look)
    planned = fresh.do(f"apply {FILE} --dry-run").out.splitlines()
    assert (stamps(fresh), fresh.run(look)) == before
    assert planned[1:3] == ["+ project web (proj-web, uid 70010)", "+     owners bob, alice"]
    assert planned[-1] == "Would add 3, change 0 and remove 0. Nothing was changed."
    assert fresh.do(f"apply {FILE}").out.splitlines()[:-1] == planned[:-1]


def test_the_manuals_profile_gives_the_manuals_plan(fresh):
    furnish(fresh)
    fresh.write(FILE, from_manual("reference/profile.md")[0])
    jsonschema.validate(json.loads(fresh.read(FILE)), json.loads(fresh.read(SCHEMA)))
    fresh.do("add-project web --owner alice")
    fresh.do("allow web apt jq nmap")
    assert fresh.do(f"apply {FILE} --dry-run").out == from_manual("reference/profile.md", "diff")[0]


def test_nothing_is_removed_without_prune(box):
    for line in ("allow app run /usr/bin/id", "set app memory 1G", "set app owners alice,bob"):
        box.do(line)
    box.do("add-project old")
    box.enter("sudo uname")
    box.do(f"approve {box.requests()[0]['id']}")
    wanted = profile({"name": "app", "owners": ["alice"]})
    answer = apply(box, wanted)
    assert not answer["changed"] and [each["action"] for each in answer["projects"]] == [
        "none",
        "keep",
    ]
    assert answer["projects"][0]["kept"] == ["memory 1G", "owner bob", "allow run /usr/bin/id"]
    box.inside("sudo id")

    session = box.start_inside("echo in; sleep 100", "old")
    box.rejects(f"apply {FILE} --prune", "old still has processes")
    assert apply(box, wanted, "--prune --force")["changed"]
    assert session.wait(timeout=20) != 0
    assert box.enter("sudo id").status == box.enter("sudo uname").status == 1
    assert box.show()["owners"] == ["alice"] and box.show()["limits"]["memory_bytes"] is None
    box.ok("test -d /home/.useradm-archive/proj-old-70001 && ! id proj-old && pwck -rq")
    box.write(FILE, json.dumps(profile({"name": "old", "uid": 70001})))
    box.rejects(f"apply {FILE}", "none is issued twice")


def test_options_change_and_loose_spellings_settle(box):
    grants = {"run": ["id  -u"], "net": ["PyPI.org."], "service": ["cron"], "apt": ["jq", "jq"]}
    wanted = profile({"name": "app", "memory": "1024M", "expires": "2099-01-01", "allow": grants})
    assert apply(box, wanted)["changed"] and not apply(box, wanted, "--prune")["changed"]
    box.inside("sudo id -u")
    grants["run"] = [{"value": "id -u", "auth": "approve"}]
    assert apply(box, wanted)["diff"][1:] == [
        "-     allow run '/usr/bin/id -u'",
        "+     allow run '/usr/bin/id -u' --auth approve",
    ]
    assert box.enter("sudo id -u").status == 1
    grants["run"] = [{"value": "id -u", "secrets": ["TOKEN=hunter2"]}]
    box.write(FILE, json.dumps(wanted))
    assert "hunter2" not in box.rejects(f"apply {FILE}", "seal the secret for TOKEN").err
    grants["run"] = [{"value": "id -u", "secrets": ["TOKEN=TOKEN"]}]
    box.write(FILE, json.dumps(wanted))
    box.rejects(f"apply {FILE}", "sudo useradm secret set app TOKEN")


def test_enabled_stops_and_resumes_but_is_never_assumed(box):
    box.start_inside("echo in; exec sleep 100")
    apply(box, profile({"name": "app", "enabled": False}))
    assert box.ok("ps -o state= -C sleep") == "T\n"
    assert not apply(box, profile({"name": "app"}), "--prune")["changed"]
    apply(box, profile({"name": "app", "enabled": True}))
    wait_until(lambda: box.ok("ps -o state= -C sleep") == "S\n")


def test_what_has_gone_missing_is_put_back(box):
    password = box.do("password app").out
    box.ok("userdel -r proj-app; useradm deactivate")
    answer = apply(box, profile({"name": "app"}))
    assert answer["activates"] and answer["projects"][0]["missing"] == ["account", "home"]
    box.ok("su proj-app -c 'sudo true'", "alice", stdin=password)
    assert not apply(box, profile({"name": "app"}))["changed"]


def test_a_profile_that_a_project_can_write_is_refused(box):
    text = json.dumps(profile({"name": "web"}))
    box.ok("mkdir ~/shared ~/own", "alice")
    box.do("allow app mount /home/alice/shared:/data:rw")
    for path in ("/home/proj-app/p", "/home/alice/shared/p", "/srv/open/p", "/tmp/p", "/tmp/its"):
        box.write(path, text)
    box.write("/root/loose", text, 0o666)
    box.ok("chmod 777 /srv/open; chown proj-app /tmp/its; ln -s /home/proj-app/p /root/link")
    box.ok("ln -s /tmp/p /tmp/planted", "proj-app")
    for path in "/home/proj-app/p /home/alice/shared/p /srv/open/p /tmp/its /root/link".split():
        box.rejects(f"apply {path}", "a project can write")
        assert "a project can write" in box.run(f"useradm apply - < {path}").err
    for swap in ("exec < p; rm p", "mkfifo p; cat /tmp/p > p & exec < p"):
        result = box.run(f"cd ~alice/shared; {swap}; useradm apply -")
        assert "a project can write" in result.err, swap
    box.ok(
        "(cat /tmp/p; printf %99999s) > /root/long; useradm apply - --dry-run <<< $(</root/long)"
    )
    for path in ("/root/loose", "/tmp/planted"):
        box.rejects(f"apply {path}", "a project can write")

    mounts = {"name": "web", "allow": {"mount": ["/home/alice/own:/data:rw"]}}
    box.write("/home/alice/own/p", json.dumps(profile(mounts)))
    box.rejects("apply /home/alice/own/p", "a project can write")
    box.script("/home/alice/own/tool", "true")
    runs = {"name": "app", "allow": {"run": ["/home/alice/own/tool"]}}
    box.rejects("apply -", '"unsafe": ["writable"]', stdin=json.dumps(profile(runs, mounts)))
    apply(box, profile(runs))

    box.ok("cd /tmp; sudo useradm apply p && sudo useradm apply - < p", "alice")
    box.ok("useradm apply <(cat /tmp/p) && useradm apply /dev/stdin <<< $(cat /tmp/p)")
    assert box.show("web")["owners"] == ["alice"]


def test_files_as_people_save_them(box):
    wanted = profile({"name": "app", "allow": {"run": ["/usr/bin/echo é//#,"]}})
    apply(box, wanted)
    text = json.dumps(wanted, indent=2, ensure_ascii=False)
    windows = "\ufeff" + text.replace("\n", "\r\n")
    encodings = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
    forms = [each.encode(name) for each in (text, windows) for name in encodings]
    forms.append(("# ours\n" + text.replace("\n", ' // "why\r')).encode())
    forms.append(text.replace('"\n', '", /* é\n */\n').replace("]\n", "],\n").encode())
    forms.append(text.replace('"name"', '"memory": null, "uid": "70000", "name"').encode())
    alone = {"name": "app", "owners": "alice", "allow": {"run": "/usr/bin/echo é//#,"}}
    forms.append(json.dumps({"$schema": SCHEMA, "version": 1.0, "projects": alone}).encode())
    for form in forms:
        assert box.do("apply - --prune", stdin=form).out == "Nothing to change.\n", form


def project(members):
    """The members begin at line 3, column 1."""
    return '{"version": 1, "projects": [\n{"name": "fine"}, {"name": "web",\n' + members + "}]}"


def grants(members):
    return project('"allow": {' + members + "}")


AT = "standard input, line 3, column "
FAULTS = {
    project('"netwrok": "none"'): AT + '1, projects[1].netwrok: unknown key "netwrok"; did you',
    project('"host-checkout": "/x"'): 'did you mean "host_checkout"?',
    project('"grants": {}'): 'did you mean "allow"?',
    project('"zzz": 1'): "there are: name, uid, user",
    project('"apt": ["jq"]'): 'grants belong in "allow"',
    project('/* é */ "network": "alowlist"'): AT + "20, projects[1].network: unknown value",
    project('"enabled": "no"'): "must be true or false",
    project('"owners": ["alice", true]'): AT + "21, projects[1].owners[1]: this must be a string",
    project('"owners": ["alice", "nobody-here"]'): "owners[1]: there is no user",
    project('"memory": "lots"'): AT + "11, projects[1].memory: 'lots' is no size",
    project('"expires": "7d"'): "give a fixed time",
    project('"uid": 70000'): "uid 70000 is that of app",
    project('"uid": 5'): "not from 70000 to 99999",
    project('"user": "root"'): "a project's user is proj-",
    project('"remote": "/x", "host_checkout": "/y"'): "not both",
    project('"owners": ["alice"], "remote": "/nowhere"'): "projects[1].remote: ",
    project('"allow": "@{apt=System.Object[]}"'): "ConvertTo-Json -Depth",
    project('"name": "again"'): AT + "1, near the key name: this key is given twice",
    project('"uid": 70005 "cpu": "5%"'): AT + "14, near the key cpu: a comma is missing",
    project("'uid': 70005"): "straight double quotes",
    project("“uid”: 70005"): "straight double quotes",
    project("uid: 70005"): "need double quotes",
    project('"enabled": True'): "lower case",
    project('"remote": "C:\\work"'): "must be doubled",
    project("/* never ends"): "has no */",
    project('"uid": 1')[:-2]: "ends too soon",
    project('"uid": 1') + "}": "more follows",
    project('"x": ' + "[" * 100000): "deeper than the limit of 16",
    project('"x": [' + "0," * 2000001): "more values than the limit",
    project('"x": "' + "x" * 20000): "longer than the limit",
    project('"\\u001b[2J": 1'): "\\x1b[2J",
    grants('"atp": []'): 'did you mean "apt"?',
    grants('"apt": ["jq", "./x.deb"]'): AT + "25, projects[1].allow.apt[1]: cannot allow apt",
    grants('"apt": ["l*"]'): '"unsafe": ["broad-glob"]',
    grants('"apt": [{"value": "l*", "unsafe": ["writable"]}]'): '"unsafe": ["broad-glob"]',
    grants('"apt": [{"value": "l*", "unsafe": true}]'): "list the holes by name",
    grants('"apt": [{"value": "jq", "as": "bob"}]'): "means nothing for a grant of kind apt",
    grants('"apt": [{"auth": "none"}]'): 'needs a "value"',
    grants('"apt": [{"value": "jq", "auth": "aprove"}]'): 'did you mean "approve"?',
    grants('"apt": ["jq", {"value": "jq", "auth": "approve"}]'): "would replace each other",
    grants('"apt": [' + '"jq",' * 2001 + "]"): "more than the limit of 2000",
    grants('"run": [{"value": "id", "secrets": ["a b"]}]'): "write ENV=KEY",
    json.dumps(profile({"name": "app", "uid": 70001})): "cannot be changed",
    json.dumps(profile({"name": "a"}, {"name": "a"})): "projects[0] is named a too",
    json.dumps(profile({"name": "a:b"})): "no project name",
    json.dumps(profile({})): 'column 29, projects[0]: a project needs a "name"',
    json.dumps(profile(*[{}] * 50001)): "more than the limit of 50000",
    '{"version": 2, "novelty": 1}': "upgrade the package",
    '{"version": 1}': '"projects": [...]',
    "[]": "must be an object",
    "version: 1\nprojects: []": "YAML",
    " // nothing\n": "is empty",
    '{"version": 1,\0': "a NUL byte",
    b'{"version": 1, "x": "caf\xe9"}': "not UTF-8",
    "{}".encode("utf-16")[:-1]: "cut short",
}


def test_a_fault_is_placed_and_explained_and_changes_nothing(box):
    for text, cause in FAULTS.items():
        box.rejects("apply - --prune", cause, stdin=text)
    box.ok("truncate -s 1T /root/huge")
    box.rejects("apply /root/huge", "limit of 64 MiB")
    assert "limit of 64 MiB" in box.run("yes | useradm apply -").err
    box.rejects("apply /root/absent", "there is no file")
    box.rejects("apply /root", "not a regular file")
    box.do("apply -", stdin=grants('"apt": [{"value": "l*", "unsafe": ["broad-glob"]}]'))


def test_the_schema_and_apply_know_the_same_keys(box):
    schema = json.loads(box.read(SCHEMA))
    jsonschema.Draft7Validator.check_schema(schema)
    validator, parts = jsonschema.Draft7Validator(schema), schema["definitions"]
    kinds = parts["project"]["properties"]["allow"]["properties"]
    options = parts["grants"]["items"]["properties"]
    for text, keys in (
        ('{"zzzz": 1}', schema["properties"]),
        (project('"zzzz": 1'), parts["project"]["properties"]),
        (grants('"zzzz": 1'), kinds),
        (grants('"run": [{"zzzz": 1}]'), options),
    ):
        listed = box.useradm("apply -", stdin=text).err.split("there are: ")[1]
        assert set(listed.strip().split(", ")) == set(keys)
    samples = dict(auth="none", secrets=[], stdin=False, program="/x", header="api-key")
    for kind in kinds:
        for option, value in (samples | {"as": "bob"}).items():
            wanted = profile({"name": "app", "allow": {kind: [{"value": "?", option: value}]}})
            answer = box.useradm("apply - --dry-run", stdin=json.dumps(wanted))
            assert validator.is_valid(wanted) == ("means nothing" not in answer.err), wanted


def test_many_projects_take_the_same_few_writes_and_show_progress(box):
    many = [{"name": f"p{n}", "allow": {"apt": ["jq"]}} for n in range(300)]
    many[-1]["uid"] = 70001
    box.write(FILE, json.dumps(profile({"name": "app"}, *many)))
    trace = f"strace -o /run/trace -e trace=rename,connect useradm apply {FILE}"
    box.do("net up")
    assert box.run(trace).err == ""
    calls = box.read("/run/trace")
    assert [calls.count(f'"{path}")') for path in (STATE, "/etc/passwd")] == [2, 1]
    assert calls.count("keeper.sock") == 1
    assert [box.show(name)["uid"] for name in ("p0", "p299")] == [70002, 70001]
    assert len({box.do(f"password p{n}").out for n in range(3)}) == 3
    box.inside("test -O ~/.bashrc && sudo true", "p150")
    box.ok("pwck -rq && grpck -r")

    box.write(FILE, json.dumps(profile({"name": "app"})))
    slowly = "strace -o /dev/null -e inject=rename:delay_exit=2000"
    terminal = box.terminal(f"{slowly} useradm apply {FILE} --prune")
    terminal.expect(r"Removing projects: \d+ of 300")
    terminal.expect("Added 0, changed 0 and removed 300")
    assert box.ok("grep -c ^proj- /etc/passwd; ls /var/lib/useradm/uid") == "1\n70000\n"


def test_another_name_service_is_still_asked(box):
    box.ok("sed -i -E 's/^(passwd|group):.*/\\1: compat [NOTFOUND=return] db/' /etc/nsswitch.conf")
    box.ok("groupadd -g 70001 taken")
    wanted = profile({"name": "web", "allow": {"run": [{"value": "/usr/bin/id", "as": "bob"}]}})
    assert apply(box, wanted)["projects"][0]["uid"] == 70002


@pytest.mark.thorough
@pytest.mark.parametrize("fault", ["signal=KILL", "error=EIO"])
def test_a_crash_at_each_rename_leaves_the_old_or_the_new(box, fault):
    def start():
        apply(box, profile({"name": "app"}, {"name": f"old{number}"}), "--prune")
        return export(box)

    for number in range(1, 100):
        old = start()
        changed = {"name": "app", "allow": {"shadow": ["uname"], "login": ["cron"]}}
        wanted = profile(changed, {"name": f"a{number}"}, {"name": f"b{number}"})
        box.write(FILE, json.dumps(wanted))
        rule = f"inject=rename:{fault}:when={number}"
        done = box.run(f"strace -o /dev/null -e {rule} useradm apply {FILE} --prune")
        found = export(box)
        is_new = found != old
        box.do("password app")
        users = sorted(f"proj-{each['name']}" for each in found["projects"])
        assert export(box) == found
        assert box.ok("cd /home; ls -A | grep -v archive | grep proj").split() == users
        assert sorted(box.ok("grep -o '^proj-[^:]*' /etc/passwd").split()) == users
        assert box.path("/var/lib/useradm/uid/70000/bin/uname").is_symlink() == is_new
        assert box.path("/etc/security/limits.d/useradm.conf").exists() == is_new
        assert apply(box, wanted, "--prune")["changed"] != is_new
        box.ok("pwck -rq && grpck -r")
        if done.status == 0:
            break
    assert 15 < number < 99
