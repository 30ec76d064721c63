"""Growing a disk in place, which takes CAP_SYS_RESOURCE. A throwaway root may lack that."""

MIB = 1 << 20


def test_a_disk_grows_under_a_running_session(box):
    def total(field):
        return int(box.inside(f"df -m --output={field} ~").split()[1])

    box.do("set app disk 32M")
    image = f"/home/.useradm-disks/{box.show()['uid']}/image"
    identity = box.ok(f"stat -c %i {image}")
    before = box.inside("head -c 8M /dev/urandom >kept; cksum kept")
    session = box.start_inside("exec 3>/tmp/open; echo in; read; head -c 60M /dev/zero >&3")
    assert "No space" in box.enter("head -c 60M /dev/zero >big").err
    box.inside("rm big")
    inodes = total("itotal")

    box.do("set app disk 128M")
    session.communicate("\n")
    assert session.returncode == 0
    assert box.inside("stat -c %s /tmp/open") == f"{60 * MIB}\n"
    assert 96 < total("size") <= 128
    assert "No space" in box.enter("head -c 80M /dev/zero >big").err
    box.inside("rm big")

    box.do("set app disk 2G")
    assert 1800 < total("size") <= 2048
    assert total("itotal") == 16 * inodes, "ext4 adds inodes with each 128M"
    assert box.inside("cksum kept") == before
    assert box.ok(f"stat -c %i {image}") == identity, "the files were moved"
