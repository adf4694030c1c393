"""A MachineConfig's files and units, put on a lab host as OpenShift's daemon would, with etcd.service for kubelet."""

import base64
import re

import pytest
import yaml

from tests.lab.ansible import ROOT, Ansible, step
from tests.lab.hosts.host import DATA_DIR
from tests.lab.hosts.machine import eventually
from tests.lab.hosts.storage import member_ids, our_files, serving_from, wait_blocked

pytestmark = pytest.mark.xdist_group("storage")


def configs(folder, **wanted):
    tasks = [step("machine_config", {**options, "dest": str(folder / name)}) for name, options in wanted.items()]
    Ansible().tasks(tasks).succeeded()
    return {name: yaml.safe_load((folder / name).read_text())["spec"]["config"] for name in wanted}


def put_on(host, config):
    """Replace the earlier config's files. Without a config, only remove them."""
    host.run(["rm", "-rf", *our_files(host)])
    for file in config["storage"]["files"] if config else []:
        host.write(file["path"], base64.b64decode(file["contents"]["source"].partition(",")[2]), mode=file["mode"])
    for unit in config["systemd"]["units"] if config else []:
        path = f"/etc/systemd/system/{unit['name'].replace('kubelet', 'etcd')}"
        if "contents" in unit:
            host.write(path, unit["contents"])
        for drop_in in unit.get("dropins", []):
            host.write(f"{path}.d/{drop_in['name']}", drop_in["contents"])
    host.run("systemctl daemon-reload")


def test_a_volume_is_adopted_at_boot_and_removal_brings_back_no_stale_member(lab, tmp_path):
    host, members = lab["node1"], member_ids(lab)
    device, taken = host.add_disk(), host.add_disk()
    host.run(f"mkfs.xfs -q {taken} && mount {taken} /mnt && touch /mnt/photos; umount /mnt")
    volume = {"backing": "volume", "device": device, "format": True}
    config = configs(tmp_path, volume=volume, taken={**volume, "device": taken}, original={"backing": "original"})

    def boot_with(name, expected):
        put_on(host, config[name])
        host.reboot()
        load.verify([lab.client(host)])
        assert serving_from(host) == expected

    with lab.write_load() as load:
        put_on(host, config["taken"])
        host.reboot()
        assert "holds other data" in wait_blocked(host)
        assert host.run(f"mount -r {taken} /mnt && ls -A /mnt").stdout == "photos\n"

        boot_with("volume", ("xfs", device))
        boot_with("volume", ("xfs", device))

        put_on(host, None)
        host.reboot()
        eventually("etcd to fail", lambda: host.run("systemctl show --value -p NRestarts etcd").stdout != "0\n")
        assert host.run(f"ls -A {DATA_DIR}").stdout == ""

        boot_with("original", ("ext4", host.var_device))
        boot_with("volume", ("xfs", device))
    assert member_ids(lab) == members
    assert "out of range" not in host.etcd_log()


@pytest.mark.long
def test_a_ramdisk_starts_empty_once_is_saved_and_blocks_after_a_crash(lab, tmp_path):
    host = lab["node1"]
    ramdisk = {"backing": "ramdisk", "allow_data_loss": True, "quota": "256MiB"}
    config = configs(tmp_path, ramdisk=ramdisk, original={"backing": "original"})
    # An installation: no member has data yet.
    for one in lab.hosts:
        one.stop_etcd()
        one.run(f"rm -r {DATA_DIR}/member")
        put_on(one, config["ramdisk"])
    for one in lab.hosts:
        one.start_etcd()
    lab.wait_healthy()
    members = member_ids(lab)
    with lab.write_load() as load:
        host.reboot()
        load.verify([lab.client(host)])
        assert serving_from(host) == ("tmpfs", "tmpfs")

        put_on(host, config["original"])
        host.reboot()
        load.verify([lab.client(host)])
        assert (serving_from(host), member_ids(lab)) == (("ext4", host.var_device), members)

    crashed = lab["node2"]
    crashed.cut_power()
    crashed.boot()
    assert "ramdisk was not saved" in wait_blocked(crashed)

    # The guide's way to let it start empty, once. A stand-in takes kubelet's place.
    (commands,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/machine-config.md").read_text(), re.S)
    crashed.write("/etc/systemd/system/kubelet.service", "[Service]\nExecStart=/bin/sleep infinity\n")
    crashed.run("cp -r /etc/systemd/system/etcd.service.d /etc/systemd/system/kubelet.service.d")
    crashed.run("systemctl daemon-reload")
    assert crashed.run("systemctl start kubelet", check=False).returncode != 0
    crashed.run(f"set -e\n{commands}systemctl is-active kubelet")
    assert crashed.run("find /run -name '*.may-start-empty'").stdout == ""
