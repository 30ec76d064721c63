"""Where each target starts. An input that once showed a fault belongs here too."""

import base64
import json
import shlex
import struct
from pathlib import Path

GUARDS = [json.loads(path.read_text()) for path in sorted(Path("shims/guards").glob("*.json"))]
OLD, NEW, ZERO = "1" * 40, "abcdef0123" * 4, "0" * 40
PERSON = "A B <a@example.org> 1700000000 -0130"
KEY = base64.b64encode(bytes(range(32))).decode()


def parts(*texts):
    return "\n==\n".join(texts)


def words(*lines):
    """Each line is split as a shell would, and becomes a part."""
    return parts(*("\n".join(shlex.split(line)) for line in lines))


def packets(*lines):
    return "".join(line if line < "1" else f"{len(line) + 5:04x}{line}\n" for line in lines)


def option_names(clause):
    for option in clause.get("options", []):
        yield from option.split() if isinstance(option, str) else option["names"]


def guarded_lines():
    """The guards' examples; then each verb, with all of its options to feed the dictionary."""
    for guard in GUARDS:
        yield from map("\n".join, guard["examples"]["match"] + guard["examples"]["refuse"])
        for command in guard["commands"]:
            for verb in command.get("verbs", [{"names": [""]}]):
                start = [Path(command["programs"][0]).name, *verb["names"][0].split()]
                yield "\n".join(start + ["x"])
                yield "\n".join([*start, *option_names(command), *option_names(verb), "--"])


def catalogue_files():
    """One small file for each of the entries that use most of the format."""
    for path in sorted(Path("packaging/programs").glob("*.json")):
        stock = json.loads(path.read_text())
        for program in stock.get("programs", []):
            if {"tar", "find", "dd", "sh", "env", "head", "sed", "cp"} & set(program["names"]):
                yield json.dumps({"version": 1, "programs": [program]})
        if "places" in stock:
            yield json.dumps({"version": 1, "places": stock["places"][:2]})


ADMINS_GUARD = {
    "version": 1,
    "subject": "word",
    "commands": [
        {
            "programs": ["/opt/tool"],
            "environment": {"SITE": "{granted}"},
            "wait_for": ["/run/lock/tool"],
            "always": ["--quiet"],
            "options": ["--quiet -q", {"names": ["--in", "-i"], "values": ["f={path:/srv}"]}],
            "verbs": [
                {
                    "names": ["site up", "up"],
                    "options": [{"names": ["-o"], "values": ["{path:/a}"], "required": True}],
                    "operands": {"first": ["{granted}"], "values": ["{path:/b}"], "max": 3},
                    "after_dashes": ["{path:/c}"],
                }
            ],
        }
    ],
    "examples": {
        "granted": ["w*"],
        "match": [shlex.split("tool -qif=/srv/x site up -o /a/y web /b/z -- /c/z")],
        "refuse": [["tool", "down"]],
    },
}

GRANTS = [
    {"kind": "run", "value": "/bin/id", "auth": "approve", "as": "bob", "expires_at": 9},
    {"kind": "mount", "value": "/a:/b:rw", "unsafe": ["broad-mount"], "stdin": True},
    {"kind": "shadow", "value": "gh", "program": "/bin/gh", "guard": "gh", "subject": "a/b"},
    dict(kind="api", value="a", hosts=["a:443"], secrets=["K=k"], header="h", base_url="U=/"),
]


def stored_project(name, uid, **more):
    account = {"uid": uid, "name": name, "user": f"proj-{name}", "home": f"/home/proj-{name}"}
    limits = dict.fromkeys(["sessions", "processes", "memory", "cpu", "push"], 1)
    rest = dict(workdir="/w", phase="ready", enabled=True, network="none", owners=["alice"])
    rest.update(expires_at=0, limits=limits, password="x", secrets=["k=x"], grants=[])
    return json.dumps({**account, **rest, **more}, separators=(",", ":"))


def state(*projects, key_id='"0a"'):
    return (
        '{"version":1,"bytes":0           ,"shared":["/a"],"projects":[\n'
        + ",\n".join(projects)
        + f'\n],"next_uid":70002,"retired":["7"],"vpn_up":true,"vpn":"x","key_id":{key_id}}}\n'
    )


PROFILE = json.dumps(
    {
        "version": 1,
        "projects": [
            {
                **dict(name="web", uid=70100, user="proj-web", owners=["alice"], enabled=False),
                **dict(network="allowlist", expires="2031-01-31T09:00:00Z", host_user="daemon"),
                **dict(max_sessions=4, max_processes=900, memory="8G", cpu="150%", max_push="1G"),
                "remote": "https://example.org/a.git",
                "allow": {
                    "apt": "jq",
                    "run": [dict(value="id", auth="approve", stdin=True, secrets=["A=b"])],
                    "shadow": [dict(value="gh", program="/a", expires="never", unsafe=["x"])],
                },
            },
            {"name": "docs", "host_checkout": "/home/alice/docs"},
        ],
    }
)

OLD_PROJECT = {
    "name": "a",
    "enabled": False,
    "hostCheckout": "\\\\wsl$\\work\\home\\a",
    "hostShadows": ["git", "pwsh", {"name": "gh", "windowsExe": "C:\\gh.exe"}],
    "hostMounts": {"host": "//wsl.localhost/work/srv", "guest": "/data", "mode": "rw"},
}


def dns_message(name, kind, data):
    """A question with room for a long answer, and an answer with one record."""
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    question = labels + struct.pack(">BHH", 0, kind, 1)
    room = struct.pack(">BHHIH", 0, 41, 4096, 0, 0)
    record = struct.pack(">HHHIH", 0xC00C, kind, 1, 60, len(data)) + data
    asked = struct.pack(">6H", 1, 0x0100, 1, 0, 0, 1) + question + room
    return asked + b"\n==\n" + struct.pack(">6H", 2, 0x8180, 1, 1, 0, 0) + question + record


def net_report(verdict, packet):
    """127.129.17.112 is the address that stands for uid 70000."""
    query = "127.129.17.112 44.128.0.2 example.org\n"
    logs = parts(query, f"127.129.17.112 {verdict}\n", "").encode()
    forged = struct.pack("=IHBBI16s", 70000, 443, 5, 6, 0, b"\n\0\0\1") + b"example.org"
    return logs + bytes.fromhex(packet) + b"\n==\n" + forged


def learning(port, greeting):
    """A look-up of a.test, and a connection to its address."""

    def packet(is_received, protocol, port, flags, data):
        ports = (port, 50000) if is_received else (50000, port)
        ip = struct.pack(">B8xB2x", 0x45, protocol) + bytes([192, 0, 2, 1]) * 2
        rest = struct.pack(">8xBB6x", 0x50, flags) if protocol == 6 else bytes(4)
        return bytes([2 * is_received]) + ip + struct.pack(">HH", *ports) + rest + data

    answer = dns_message("a.test", 1, bytes([192, 0, 2, 1])).split(b"\n==\n")[1]
    lookup = [packet(is_received, 17, 53, 0, answer) for is_received in (False, True)]
    handshake = [packet(False, 6, port, 0x02, b""), packet(True, 6, port, 0x12, b"")]
    return b"\n==\n".join([*lookup, *handshake, packet(False, 6, port, 0x18, greeting)])


HELLO = bytes.fromhex(
    f"160301 003e 01 00003a 0303 {'00' * 32} 00 0002 1301 0100 000f 0000 000b 0009 00 0006"
)
# One program header, PT_INTERP, and the path that it points to.
ELF = struct.pack("=32sQ16xH6xI4xQ40x", b"\x7fELF", 64, 1, 3, 120) + b"/lib/ld.so"
IPV4 = "4500003c 00000000 4006 0000 7f000001"

SEEDS = {
    "dashboard": [
        parts("sudo id \x1b[2J\n\u202e" + " " * 9 + "a  b " * 30, "1web\n0123456789ab"),
        parts("x" * 200, "6web\nfix-login"),
    ],
    "pattern": [
        parts("deploy {staging|prod} [--n={int:1-9}] {word}...", words("deploy prod --n=3 a b")),
        parts("[{ref}...] {path:/srv} {inside} [{text}] {int}", words("a/b /srv/x c/d 7")),
        parts("a\\ b {empty} x{hex:01} \\* \\...", "a b\n\nx\x01\n*\n..."),
    ],
    "guard_argv": [*guarded_lines(), words("journalctl -u " + "a" * 238)],
    "guard_file": [json.dumps(g) for g in [ADMINS_GUARD, *GUARDS] if len(json.dumps(g)) < 4096],
    "allow_line": [
        words("run root /opt/deploy 'a b' \"it's\" '$(id)' '{int}' '*' ... '' ~ é", "id"),
        words("run 'p g' /bin/ls -l \x1b[2J", "/usr/bin/ls -l \x1b[2J"),
        words("run root apt install jq g++:amd64", "apt install jq nmap"),
        words("run root apt update", "apt-get update"),
        words("run root apt install -s jq", "apt install jq"),
        words("run root service a status", "service a stop"),
        words("run root systemctl restart a@b c\\\\x2d", "journalctl -u a@b.service"),
        words("shadow root tool put 'a:b c'", "tool put"),
        words("shadow root tool.exe /mnt/c/x", "tool.exe /s"),
        words("shadow root tool... a"),
        words("shadow root gh pr view 7", "gh pr view 8"),
        words("shadow root pwsh -nop -File /opt/a.ps1 -N 1", "pwsh -File /opt/a.ps1 -N 1"),
        words(f"shadow root git-push URL plain refs/heads/a {OLD} {NEW} refs/tags/v {OLD} {NEW}"),
        words(f"shadow root git-push URL plain refs/heads/--unsafe {OLD} {NEW}"),
        words(f"shadow root git-push URL plain refs/heads/a\u200f {OLD} {NEW}"),
        words("shadow root git-sign"),
        words("run root /opt/a\x1bb"),
        words("net root example.org:443", "a.example.org:443"),
        words("net root [2001:db8::1]:5432", "192.0.2.1:22"),
    ],
    "state": [
        state(stored_project("web", 70000, grants=GRANTS, remote="URL", host_user="bob")),
        state(stored_project("a", 70000), stored_project("web", 70001, checkout="/c")),
        state(stored_project("a", 70001, released=["/r"]), key_id='"\\""'),
    ],
    "profile": [
        PROFILE,
        PROFILE.encode("utf-16"),
        '{"version": 1, "projects": []}'.encode("utf-32-be"),
        '\ufeff# a\r\n{"version": "1", /* b */ "projects": {"name": "a\\"//",}, // c\n}',
        "{'version': True}",
    ],
    "import": [
        json.dumps({"projects": [OLD_PROJECT, {"name": "b", "remote": "https://a@b/c"}]}),
        '{"schemaVersion": 2, "uidAllocator": {"next": 30001}, '
        '"users": {"a": {"user": "cp-a", "uid": 30000, "home": "/home/cp-a"}}}',
    ],
    "accounts": [
        parts("root:x:0:\nsudo:x:27:a,proj-web\n", "sudo:!:proj-web:a\n", "a:*:1::::::\n", "+::"),
        parts("proj-web", "", "", "proj-web"),
        parts(
            "proj-web:x:70000:\n",
            "proj-web:!::",
            "proj-a:!:1:::::1:\nproj-web:!:1::::::\n",
            "proj-a:x:070001:1::/:/bin/sh\n\n# b\r\nproj-web:x:70000:70000::/:/bin/sh\n",
        ),
    ],
    "tool_settings": [
        '{"own": {"a": 1, "t": {"x": [1.5, {"y": "z"}]}}, "last": {"a": 1, "t": {"k": true}},'
        ' "wanted": {"a": 2, "t": {"a b": "ghp_0123456789012345678901234"}}}'
    ],
    "block": ["Plugin a b\n", "no line end", "a\n# BEGIN useradm\nb\n# END useradm\nc\n"],
    "pam_stack": [
        "account [success=2 default=ignore] pam_unix.so\n@include a # b\n-session include c",
        "session required \\\n# a\n /lib/pam_useradm.so\n"
        "requisite pam_succeed_if.so quiet user !~ proj-*\r\n",
        "session [success=1] pam_systemd.so\n"
        "session [success=2 ignore=ignore module_unknown=ignore default=die] pam_useradm.so\n"
        "session [perm_denied=1 default=ignore] pam_localuser.so\n"
        "session requisite pam_succeed_if.so quiet user !~ proj-*\n",
    ],
    "sudo_conf": [
        "Path plugin_dir /\nplugin sudoers_policy sudoers.so \\\n a=b # c\r\nPlugin a b",
        "#useradm# Plugin sudoers_io /usr/libexec/sudo/sudoers.so\n#Plugin sudoers_audit a\n",
    ],
    "git_request": [
        words(f"git-push URL atomic refs/heads/agent/a {OLD} {NEW} refs/tags/v1 {OLD} {ZERO}"),
        words(f"git-push URL dry-run refs/heads/main {ZERO} {NEW}"),
        words("git-fetch URL HEAD refs/notes/"),
        words("git-list URL"),
        words(f"git-fetch h:lib {NEW}"),
        words("git-fetch /src lfs"),
        words("git-sign"),
        words("git -C src commit -am x -- a"),
    ],
    "git_url": ["git+ssh://me@[::1]:22/~/a.git/", "me@Host:a/b", "ssh://h:a/b", "file:///a/.git"],
    "lfs_list": [
        f"LFS {'a' * 64} {7:018}\n" * 2,
        f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 7\n",
    ],
    "git_helper": [
        "capabilities\nconnect git-upload-pack\n"
        + packets("command=ls-refs", "0001", "ref-prefix refs/notes/a", "ref-prefix HEAD", "0000")
        + packets("command=fetch", "0001", f"want {NEW}", "done", "0000"),
        "connect git-upload-pack\n" + parts(packets("command=ls-refs", "0000"), "", "", "fail"),
        "connect git-upload-pack\n8\0..abcd",
        parts(
            'option atomic true\noption cas "refs/heads/\\303\\"":1\noption dry-run true\n'
            "connect git-receive-pack\nlist for-push\npush a:refs/heads/a\npush :refs/tags/b\n\n",
            *[f"{OLD}\trefs/heads/a\n", NEW, "", f"{OLD}\n", ".git", "a", "b", "\1c\nversion"],
            "To URL\n \ta:refs/heads/a\t1..2\n!\t:refs/tags/b\t[remote rejected] (hook)\n",
        ),
    ],
    "git_line": [
        words("commit -qam text --message=a --depth 1 file -- -x"),
        words("config --global --get a.b"),
        words("stash list"),
    ],
    "git_moves": [
        parts(
            f"\nHEAD ref:refs/heads/a {'1' * 40}\nrefs/stash {'2' * 40} - 1 On a: x\nrefs/b - 3",
            "a\nb\nc\nd",
            "b\nd\ne",
        ),
    ],
    "git_offer": [
        "hooks=pre-commit\0drivers=filter.a.b.clean=x=y\0drivers=filter.lfs.required=true\0"
        "drivers=merge.a.driver=x %A\0ignored=.envrc\0index=next-index-7.lock\0end\0",
    ],
    "git_origin": [
        parts(words("fetch --all -q"), "origin\n", "refs/heads/a", "origin"),
        parts(words("pull --rebase=merges --autostash -Xours origin a")),
        parts(words("pull --no-edit -p"), "a", "fail", "false", "only", "refs/heads/a", "."),
        parts(
            words("push -uq --force-with-lease=a:b origin a"),
            "To x\nWould set upstream of 'a' to 'b' of 'origin'\nDone\n",
        ),
        parts(words("push -n --porcelain -- a"), "refs/heads/a", "other"),
    ],
    "git_payload": [
        f"tree {NEW}\nparent {OLD}\nauthor {PERSON}\ncommitter {PERSON}\nencoding x\n"
        f"mergetag object {OLD}\n type commit\n \n\nText\ngpgsig x\n",
        f"object {NEW}\ntype commit\ntag v1\ntagger {PERSON}\n\nText\n",
    ],
    "settings": [
        words("progname=sudo runas_user=daemon runas_group=daemon", "TERM=xterm A=b", "id -u"),
        words("noninteractive=true runas_user='#1' runas_group='#1'", "LD_PRELOAD=/a", "id"),
        words("runas_user='#4294967296' preserve_environment=true", "TERM=../a", "id"),
        words("cmnd_cwd=/ cmnd_chroot=/ closefrom=9 run_shell=true sudoedit=true timeout=1"),
    ],
    "catalogue": list(catalogue_files()),
    "decision": [
        "argv=cat\nverdict.outcome=902453916\nverdict.reason=1\nverdict.plan.argv=/usr/bin/cat\n"
        "verdict.plan.argv=-f/a/b\npaths=1\npaths=2\npaths=/a\nend\n",
        "argv=id\nverdict.reason=5\nverdict.detail=no\noffer.stores=run id\nend\n",
    ],
    "apt_script": [
        "eval 'sudo apt update && sudo apt -t sid \\\n install jq' # x",
        "case $1 in a) apt-get update;; b) echo apt install;; esac",
    ],
    "dpkg_status": [
        "jq:all=1\nPackage: jq\nStatus: install ok installed\nArchitecture: all\nVersion: 1\n\n"
    ],
    "destination": [
        *["Example.org.", "*.example.org:8443", "localhost:5432", "192.0.2.1:22", "127.0.0.1"],
        *["[2001:db8::1]:443", "::ffff:192.0.2.1", "https://example.org/a"],
    ],
    "port_map": ["8080:3000", "3000", "127.0.0.1:8080:80/tcp", "8080 -> localhost:3000"],
    "snapshot_contents": [
        f"{OLD} refs/heads/main\n{NEW} refs/tags/v1\n\1"
        f"0\0/home/a\0\0{OLD}\0refs/heads/main\0001\0/home/tasks/b\0b\0\0\0",
    ],
    "review": [
        "a\nA/b\na\n.x..y.lock/@{\u202e\n==\n@@ -1 +1 @@\n-a\r\n+\x1b[2J\u202e\n",
        "==\n+" + "\0" * 300 + "\n+a line that can be read\n",
    ],
    "dns_message": [
        dns_message("A.test", 1, bytes([192, 0, 2, 1])),
        dns_message("_mongodb._tcp.a.test", 33, b"\0\0\0\0\x69\x89\xc0\x1a"),
        dns_message("c.b.test", 16, (b"\xc8" + b"t" * 200) * 7),
    ],
    "gateway_packet": [
        bytes.fromhex(packet)
        for packet in (
            f"45000028 00004000 40060000 c0000002 cb00710a c0000016 {'00' * 8} 5002ffff 00000000",
            "4500001c 00004000 40010000 c0000002 cb00710a 08000000 12340001",
            f"60000000 00091140 {'20' * 32} c0000035 00090000 3f",
            f"60000000 00083a40 {'20' * 32} 80000000 12340001",
        )
    ],
    "learning": [
        learning(443, HELLO + b"a.test"),
        learning(80, b"GET / HTTP/1.1\r\nHost: B.test:80\r\n\r\n"),
        learning(22, b"SSH-2.0-x\r\n"),
    ],
    "upstream_url": ["HTTP://Proxy.example.org:3128/", "[::1]:8080", "http://a:b@192.0.2.1"],
    "wg_quick": [
        f"\ufeff[Interface]\r\nPrivateKey = {KEY}\nAddress = 10.8.0.2/32, fd00::2/64 # a\n"
        "DNS = 10.8.0.1, fe80::1%eth0, example.org\nMTU = 1380\nListenPort = 1\nPostUp = id\n"
        f"[Peer]\nPublicKey = {KEY}\nPresharedKey = {KEY}\nAllowedIPs = 0.0.0.0/0\n"
        "Endpoint = [2001:db8::1]:51820\nPersistentKeepalive = off\n",
        f"[Interface]\nPrivateKey=é{KEY[2:]}\nAddress=::1\n[Peer]\nPublicKey={KEY}\nAllowedIPs=::",
    ],
    "unit": [
        "[Service]\r\nUser = a \n# b\nExecStart=-/bin/%i \\\n; c\n  '%I' \\",
        '[Unit]\nWants=%p.target\n[Service]\nExecStart=a "\\x2f%N" ; +%h/%f\nExecStart=\n',
    ],
    "program_head": ["#! /usr/bin/env -S sh\r\ntrue", ELF],
    "net_report": [
        net_report("called 443 a.test 192.0.2.1", f"{IPV4} 2c800002 c000 0016 {'00' * 8} 5002"),
        net_report("denied 443 example.org -", f"{IPV4} 2c800101 c000 0016 00000000 00000000 5002"),
        net_report("private 80 a.test 10.0.0.1", f"{IPV4} 7f000002 0050 c000 {'00' * 8} 5012"),
        net_report(
            "allowed 443 example.org 192.0.2.1", f"60000000 0008 1140 {'20' * 32} c000 0035"
        ),
    ],
    "values": [
        *["1h30m", "2031-01-31T09:00:00.5+01:00", "2031-01-31 09:00", "1.5GiB", "/a\\:b/./:/c:rw"],
        *["file://localhost/%61/", "g++:amd64=1:2~3", "a@b.timer", "Host/A/b", "01ff", "\u200f'"],
        "//a/./bc/d/..e",
    ],
}
