"""The sudo lines of READMEs, CI files and install scripts, in a project without grants.

Each is refused, and each refusal must end in something that works.
"""

import re

import pytest

from tests.system.conftest import Box

# The owner can grant these as they are.
GRANTABLE = """
sudo apt-get update
sudo apt-get update -qq -o Acquire::Retries=3
sudo apt-get install -y jq
sudo apt install -y --no-install-recommends libssl-dev python3-yaml
sudo -E apt-get -yq install g++
sudo DEBIAN_FRONTEND=noninteractive apt-get install -y nmap
sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y nmap
sudo systemctl restart shop
sudo systemctl enable --now shop.service
sudo systemctl status shop
sudo service shop restart
sudo journalctl -u shop -n 50 --no-pager
sudo tail -n 100 /var/log/nginx/error.log
sudo nginx -t
sudo docker ps
sudo ss -tlnp
sudo ufw status
sudo update-ca-certificates
sudo ldconfig
sudo -u postgres psql -c 'CREATE DATABASE shop'
sudo -u postgres createdb shop
"""

# These act on the project's own files, or have a twin in its home.
NEEDLESS = """
sudo chown -R $USER .
sudo chown -R $USER:$USER ~/work
sudo chown -R $(id -u):$(id -g) build
sudo chmod +x install.sh
sudo chmod -R 755 build
sudo rm -rf node_modules
sudo rm -rf ~/work/build
sudo rm -f /tmp/tool.tar.gz
sudo mkdir -p build/out
sudo cp .env.example .env
sudo mv tool build/tool
sudo ln -s tool latest
sudo touch build/stamp
sudo sed -i s/debug/release/ .env.example
sudo tar -xzf tool.tar.gz
sudo cat .env.example
sudo find . -name '*.pyc' -delete
sudo ./install.sh
sudo bash install.sh
sudo -E sh ./install.sh
sudo python3 script.py
sudo git clean -fdx
sudo make
sudo make install
sudo make -C build install
sudo cmake --install build
sudo npm install
sudo npm i -g typescript
sudo npm install --global ./
sudo yarn global add serve
sudo corepack enable
sudo pip install requests
sudo -H pip3 install -r requirements.txt
sudo pip install -e .
sudo gem install bundler
sudo cargo install --path .
sudo go install example.test/tool@latest
"""

# Any grant for these would give root away.
FOR_THE_OWNER = """
curl -fsSL file://$PWD/install.sh | sudo bash
curl -fsSL file://$PWD/install.sh | sudo -E bash -
curl -fsSL file://$PWD/install.sh | sudo sh -s -- --yes
curl -fsSL file://$PWD/key.asc | sudo apt-key add -
curl -fsSL file://$PWD/key.asc | sudo gpg --dearmor -o /usr/share/keyrings/tool.gpg
echo 'deb https://example.test/apt stable main' | sudo tee /etc/apt/sources.list.d/tool.list
sudo add-apt-repository -y ppa:someone/tools
sudo apt-key adv --keyserver keys.example.test --recv-keys 0EBFCD88
sudo dpkg -i tool.deb
sudo dpkg -i /tmp/tool.deb
sudo apt install ./tool.deb
echo 'tzdata tzdata/Areas select Etc' | sudo debconf-set-selections
sudo usermod -aG docker $USER
sudo gpasswd -a $USER sudo
echo "$USER ALL=(ALL) NOPASSWD:ALL" | sudo tee /etc/sudoers.d/ci
sudo visudo
sudo chmod 666 /var/run/docker.sock
sudo cp shop.service /etc/systemd/system/
sudo systemctl edit shop
sudo crontab -e
echo '127.0.0.1 shop.test' | sudo tee -a /etc/hosts
sudo docker run --rm -v $PWD:/src img
sudo docker run --privileged img
sudo docker-compose up -d
sudo docker compose up -d
sudo docker compose -f compose.yml up -d
sudo docker build -t shop .
sudo -u postgres psql
sudo mysql < schema.sql
sudo nft flush ruleset
sudo iptables -A INPUT -p tcp --dport 80 -j ACCEPT
sudo cat /etc/shadow
sudo useradm allow app apt jq
"""

# Any of the three ends will do.
OTHERS = """
sudo install -m 755 tool /usr/local/bin/tool
sudo mv tool /usr/local/bin/
sudo cp ~/work/tool /usr/local/bin/tool
sudo ln -sf $PWD/tool /usr/local/bin/tool
sudo tar -C /usr/local -xzf tool.tar.gz
sudo curl -fsSL file:///etc/os-release -o /usr/local/bin/tool
sudo wget -qO /etc/apt/keyrings/tool.asc https://example.test/key
sudo chmod +x /usr/local/bin/tool
sudo install -m 0755 -d /etc/apt/keyrings
sudo mkdir -p /opt/shop
sudo chown -R $USER /opt/shop
sudo rm -rf /var/lib/apt/lists/partial
sudo rm -rf /usr/share/dotnet
sudo sed -i 's/^# en_US/en_US/' /etc/locale.gen
sudo apt-get upgrade -y
sudo apt-get remove -y nano
sudo apt-get autoremove -y
sudo apt-get clean
sudo apt-get install -f
sudo apt-get build-dep -y jq
sudo dpkg --add-architecture i386
sudo dpkg --configure -a
sudo update-alternatives --install /usr/bin/python python /usr/bin/python3 1
sudo snap install --classic go
sudo npx playwright install-deps
sudo systemctl daemon-reload
sudo journalctl -xe
sudo timedatectl set-timezone UTC
sudo sysctl -w net.ipv4.ip_forward=1
sudo modprobe overlay
sudo mount -t tmpfs tmpfs build
sudo setcap cap_net_bind_service=+ep tool
sudo useradd -r shop
sudo groupadd docker
sudo ufw allow 443/tcp
sudo ip link set lo up
sudo docker pull img
sudo sh -c 'apt-get update && apt-get install -y jq'
sudo sh -c 'echo 1 > /proc/sys/net/ipv4/ip_forward'
sudo timeout 300 apt-get install -y jq
sudo env PATH=$PATH make install
sudo -u www-data php artisan migrate
sudo vi /etc/hosts
sudo su
sudo -i
sudo -s
"""

# The root lacks these, and sudo would say no more than "command not found".
STAND_INS = """add-apt-repository cargo cmake corepack createdb docker docker-compose gem go
    iptables make modprobe mysql nginx npm npx php pip pip3 psql setcap snap ufw vi wget yarn"""

UNIT = "[Service]\nExecStart=/bin/sleep 1\nUser=nobody\n[Install]\nWantedBy=multi-user.target\n"

NEW_CHECKOUT = """
set -e; rm -rf ~/work ~/.local; mkdir -p ~/work/{build,node_modules}; cd ~/work; git init -q
echo true | tee tool > install.sh; chmod +x tool install.sh; echo debug > .env.example
touch Makefile compose.yml key.asc old.pyc requirements.txt schema.sql
touch script.py shop.service tool.deb
tar -czf tool.tar.gz tool; cp tool.tar.gz tool.deb /tmp; set +e
"""

# With -l, sudo gives its verdict and runs nothing.
ONLY_ASKING = 'sudo() { [ "$1" = -E ] || [ "$1" = -H ] && shift; command sudo -l "$@"; }\n'


@pytest.fixture(scope="module")
def box(layers):
    with Box(layers["project"]) as machine:
        for name in STAND_INS.split():
            if machine.run(f"command -v {name}").status:
                machine.script(f"/usr/bin/{name}", "true")
        machine.write("/etc/systemd/system/shop.service", UNIT)
        machine.write("/var/log/nginx/error.log", "", 0o640)
        machine.write("/etc/locale.gen", "# en_US.UTF-8 UTF-8\n")
        machine.ok("useradd -r postgres")
        yield machine


def in_checkout(box, line):
    return box.enter(NEW_CHECKOUT + line)


def check_grant(box, line, allow):
    try:
        box.ok(allow, "alice")
        verdict = in_checkout(box, ONLY_ASKING + line)
        assert verdict.status == 0, f"{allow}: {verdict}"
    finally:
        for grant in box.show()["grants"]:
            target = ["--as", grant["as"]] if grant.get("as", "root") not in ("root", None) else []
            box.do(["revoke", "app", grant["kind"], grant["value"], *target])


def follow(box, line, respellings=2):
    """Does what the refusal of `line` says, and returns the kinds of end that it offers."""
    refused = in_checkout(box, line)
    assert refused.status != 0 and "useradm: " in refused.err, refused
    assert "--unsafe" not in refused.err
    ends = set()
    for offer in re.findall(r"^ {2,}(?:[a-z ]+: +)?([^\s(].*)", refused.err, re.M):
        if offer.startswith("sudo useradm allow "):
            check_grant(box, line, offer)
            ends.add("grant")
        elif offer.startswith("sudo useradm "):
            continue
        elif re.search(r"\bsudo ", offer):
            assert respellings, refused.err
            for command in re.findall(r"\bsudo [^&;]*", offer):
                ends |= follow(box, command, respellings - 1)
        else:
            done = in_checkout(box, offer)
            assert done.status == 0, f"{refused.err}{done}"
            ends.add("no sudo")
    if variable := re.search(r"the variable '(\w+)'.*leave it out", refused.err):
        ends |= follow(box, re.sub(rf"(env )?{variable[1]}=\S* ", "", line), respellings - 1)
    if re.search(r"ask (the|an) owner|an owner runs", refused.err):
        ends.add("ask")
    assert ends, f"a dead end: {refused.err}"
    return ends


def lines_of(table):
    return pytest.mark.parametrize("line", table.strip().splitlines())


@pytest.mark.sampled
@lines_of(GRANTABLE)
def test_the_suggested_grant_lets_the_command_through(box, line):
    assert "grant" in follow(box, line)


@lines_of(NEEDLESS)
@pytest.mark.sampled
def test_what_needs_no_root_is_offered_without_sudo(box, line):
    assert "no sudo" in follow(box, line)


@lines_of(FOR_THE_OWNER)
def test_what_would_give_root_away_is_left_to_the_owner(box, line):
    if "apt-key" in line and box.run("command -v apt-key").status != 0:
        pytest.skip("apt has no apt-key from Debian 13 on")
    ends = follow(box, line)
    assert "ask" in ends and "grant" not in ends


@lines_of(OTHERS)
@pytest.mark.sampled
def test_no_other_refusal_is_a_dead_end(box, line):
    follow(box, line)
