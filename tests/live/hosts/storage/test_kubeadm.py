"""What differs under kubeadm: containers outlive kubelet, and the first node's manifest lists only itself."""

import pytest

from tests.lab.hosts.host import DATA_DIR
from tests.lab.hosts.machine import eventually
from tests.lab.hosts.storage import member_ids, our_files, serving_from, task_on, wait_blocked


@pytest.mark.long
def test_the_first_node_moves_reboots_crashes_and_rejoins(kubeadm_lab):
    lab, host = kubeadm_lab, kubeadm_lab["node1"]
    device, members = host.add_disk(), member_ids(lab)[0]

    def move(backing, expected):
        options = {"backing": backing, "device": device, "format": "ext4", "allow_slow_device": True}
        result = task_on(host, "data_dir", {**options, "allow_data_loss": True})
        assert (result.failed, serving_from(host)) == (False, expected), result.output
        return result

    def reboot(expected):
        host.reboot()
        load.verify([lab.client(host)])
        assert serving_from(host) == expected

    try:
        with lab.write_load() as load:
            assert "kubeadm join" in move("volume", ("ext4", device)).warnings
            reboot(("ext4", device))
            move("ramdisk", ("tmpfs", "tmpfs"))
            reboot(("tmpfs", "tmpfs"))

            host.cut_power()
            host.boot()
            assert "ramdisk was not saved" in wait_blocked(host, "kubelet")
            lab.ansible.playbook("remedy.etcd.rejoin", {"remedy_replace_member": "node1"}).succeeded()
            move("original", ("ext4", host.var_device))
        load.verify()
    except BaseException:
        # Other tests share this lab.
        lab.rebuild()
        raise
    first, *others = member_ids(lab)
    assert (others, first[1:], our_files(host)) == ([first, first], members[1:], [])
    assert first[0][1] != members[0][1]
    lab.wait_healthy()
    host.run(f"rm -r {DATA_DIR}.remedy")
    host.remove_disk(device)


@pytest.mark.long
def test_a_rejoin_of_a_node_without_its_manifest_fails(kubeadm_lab):
    host, manifest = kubeadm_lab["node2"], "/etc/kubernetes/manifests/etcd.yaml"
    host.run(f"mv {manifest} /root/etcd.yaml")
    try:
        eventually("etcd to stop", lambda: not host.etcd_pid())
        run = kubeadm_lab.ansible.playbook("remedy.etcd.rejoin", {"remedy_replace_member": "node2"})
    finally:
        host.run(f"mv /root/etcd.yaml {manifest}")
    assert (run.rc, run.changed) == (2, False), run.output
    assert "FAILED: node2 cannot be rejoined: neither a static pod manifest" in run.output
    kubeadm_lab.wait_healthy()
