"""Sets the scene for test_after.py; the guest reboots in between."""

from tests.system.containers.packages import quietly, turn_on, write_stack

# WSL makes this directory before it starts systemd.
STAND_IN = "d /run/WSL 0755 root root\nf /run/WSL/1_interop 0666 root root\n"
# It runs as early as an ordinary unit can.
EARLY_UNIT = """[Service]
Type=oneshot
ExecStart=/bin/sh -c 'nft list map inet useradm modes > /root/early-rules'
[Install]
WantedBy=multi-user.target
"""


def test_set_the_scene(guest):
    for name in ("app", "paused", "bounded", "boxed"):
        guest.do(f"add-project {name} --owner alice")
    for setting in ("max-processes 300", "memory 200M", "cpu 90%"):
        guest.do(f"set app {setting}")
    guest.ok("mkdir -m 700 ~/kept; echo hers > ~/kept/file", user="alice")
    for grant in ("run /usr/bin/id", "login sshd", "mount /home/alice/kept:/data:rw"):
        guest.do(f"allow app {grant}")
    guest.inside("touch /tmp/old /var/tmp/old /dev/shm/old")
    guest.do("set bounded disk 32M")
    guest.inside("echo kept | tee file /tmp/old /var/tmp/old", "bounded")
    guest.inside("sleep 600 &>/dev/null &", "paused")
    guest.do("disable paused")
    write_stack(guest)
    turn_on(guest, "boxed")
    quietly(guest, "podman run -d --init --name web -p 8080:80 base httpd -f -h /bin", "boxed")
    guest.write("/etc/tmpfiles.d/wsl.conf", STAND_IN)
    guest.write("/etc/systemd/system/early.service", EARLY_UNIT)
    guest.ok("systemctl enable early nftables")
    guest.write("/root/first-boot", guest.read("/proc/sys/kernel/random/boot_id"))
