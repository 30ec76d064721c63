"""podman and its helpers in a root, and images that need no registry."""

from tests.system import staged

PACKAGES = (
    "podman slirp4netns aardvark-dns catatonit docker-compose podman-compose busybox-static"
    " redis-server"
).split()

DOCKERFILES = {
    "base": 'FROM scratch\nCOPY bin /bin\nRUN ["/bin/busybox", "--install", "-s", "/bin"]\n',
    "app": "FROM base\nCOPY www /www\nUSER 1000\n"
    'CMD ["httpd", "-f", "-p", "8000", "-h", "/www"]\n',
    "db": "FROM base\nCOPY root /\nRUN mkdir /data && chown 999 /data\nUSER 999\nWORKDIR /data\n"
    'CMD ["redis-server", "--protected-mode", "no"]\n',
}

# Counts its visits in the database.
PAGE = """#!/bin/sh
printf 'Content-Type: text/plain\\n\\n%s ' "$PROJECT"
printf 'INCR visits\\r\\nQUIT\\r\\n' | nc db 6379 | tr -dc 0-9
"""

COMPOSE = """services:
  db:
    build: db
    init: true
    volumes: ["data:/data"]
    ports: ["6379:6379"]
    healthcheck:
      test: ["CMD-SHELL", "printf 'PING\\\\r\\\\nQUIT\\\\r\\\\n' | nc 127.0.0.1 6379 | grep PONG"]
      interval: 1s
  app:
    build: app
    init: true
    environment: ["PROJECT=${USERADM_PROJECT}"]
    ports: ["3000:8000"]
    depends_on:
      db: {condition: service_healthy}
volumes:
  data:
"""


def pretend_installed(box):
    """Enough for `set NAME containers on`, in a test that runs no container."""
    box.path("/etc/containers").mkdir(exist_ok=True)
    for program in ("bin/podman", "bin/slirp4netns", "bin/catatonit", "lib/podman/aardvark-dns"):
        if not box.path(f"/usr/{program}").exists():
            box.script(f"/usr/{program}", "exit 1")


def install(box):
    staged.unpack(box, *PACKAGES)
    # What the package's script would do.
    box.ok("for name in ip{,6}tables; do ln -sf $name-nft /usr/sbin/$name; done")
    write_stack(box)


def write_stack(box):
    """/srv/stack has a compose file with an app and a database. Both need the image `base`."""
    for name, text in DOCKERFILES.items():
        box.write(f"/srv/stack/{name}/Dockerfile", text)
    box.write("/srv/stack/app/www/cgi-bin/visit", PAGE, 0o755)
    box.write("/srv/stack/docker-compose.yml", COMPOSE)
    box.ok(
        """set -e; cd /srv/stack
        install -D -t base/bin $(command -v busybox)
        install -D /usr/bin/redis-check-rdb db/root/bin/redis-server
        cp -L --parents $(ldd db/root/bin/redis-server | grep -o '/[^ ]*') db/root
        chmod -R a+rX ."""
    )


def quietly(box, command, name="app"):
    """Its output. It must succeed without a warning."""
    result = box.enter(f"set -e; {command}", name)
    assert (result.status, result.err) == (0, ""), f"{command}: {result}"
    return result.out


def turn_on(box, name="app"):
    box.do(f"set {name} containers on")
    quietly(box, "podman build -q -t base /srv/stack/base", name)
