"""Files in transit: sealed on the controller, moved in pieces, and swept from a host."""

import io
import os
import random
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible.errors import AnsibleError
from ansible_collections.remedy.etcd.plugins.module_utils._agent import MARK
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.transit import Transit
from ansible_collections.remedy.etcd.plugins.plugin_utils._base import owners
from ansible_collections.remedy.etcd.plugins.plugin_utils._routes.link import last_words
from ansible_collections.remedy.etcd.plugins.plugin_utils._routes.transfer import Transfer

MIB = 2**20
CONTENT = b"".join(b"secret %d, " % number for number in range(9999))


def sealed(transit):
    with transit.create() as file:
        file.write(CONTENT[:1001])
        file.write(CONTENT[1001:])
    return file.name


def test_a_sealed_file_is_read_at_any_offset(tmp_path):
    path, dice = sealed(Transit(str(tmp_path), "key")), random.Random(1)
    with Transit(str(tmp_path), "key").open(path) as file:
        assert file.read() == CONTENT
        for start, size in ((dice.randrange(len(CONTENT)), dice.randrange(5000)) for _read in range(200)):
            file.seek(start)
            assert file.pread(size, start) == file.read(size) == CONTENT[start : start + size]


def test_sealed_files_share_no_key_and_another_run_cannot_open_one(tmp_path):
    paths = [sealed(Transit(str(tmp_path), "key")) for _file in range(2)]
    first, second = (Path(path).read_bytes() for path in paths)
    assert (b"secret" in first, first[:16] == second[:16]) == (False, False)
    with pytest.raises(RemedyError, match="another run"):
        Transit(str(tmp_path), "other").open(paths[0])


def transfer(has_pipelining=True):
    """Through this machine's shell, whose login script is talkative."""

    def exec_command(command, in_data, sudoable):
        done = subprocess.run(["sh", "-c", f"echo Welcome; {command}"], input=in_data, capture_output=True, check=False)
        return done.returncode, done.stdout, done.stderr

    connection = SimpleNamespace(
        transport="other", has_pipelining=has_pipelining, _play_context=SimpleNamespace(no_log=False)
    )
    if has_pipelining:
        connection.exec_command = exec_command
    else:
        connection.put_file = connection.fetch_file = shutil.copyfile
    return Transfer(connection)


@pytest.mark.parametrize("size", [1, 4 * MIB, 16 * MIB + 1])
@pytest.mark.parametrize("has_pipelining", [True, False])
def test_a_file_goes_there_and_back(tmp_path, size, has_pipelining):
    content, remote = os.urandom(size), tmp_path / "it's $here"
    remote.write_bytes(bytes(size + 9))
    transfer(has_pipelining).send(io.BytesIO(content), str(remote))
    back = b"".join(transfer(has_pipelining).pieces(str(remote)))
    assert (remote.read_bytes() == content, back == content) == (True, True)


def test_a_transfer_that_fails_says_why(tmp_path):
    with pytest.raises(AnsibleError, match="No such file"):
        list(transfer().pieces(str(tmp_path / "gone")))


def test_a_staging_folder_is_abandoned_only_once_its_run_has_ended():
    machine, boot, _pid = owners.of_process(os.getpid()).split(".")
    with subprocess.Popen(["true"]) as ended:
        pass
    assert not owners.is_abandoned(owners.of_process(os.getpid()), 7200)
    assert owners.is_abandoned(f"{machine}.{boot}.{ended.pid}", 0)
    assert owners.is_abandoned(f"{machine}.earlier.{os.getpid()}", 0)
    for elsewhere in (f"other.{boot}.{ended.pid}", "0123456789ab"):
        assert (owners.is_abandoned(elsewhere, 60), owners.is_abandoned(elsewhere, 7200)) == (False, True)


def test_a_reply_that_was_cut_off_is_not_quoted():
    assert (
        last_words(f'sudo: slow\r\n{MARK}\r\n{MARK}{{"value": "PASSWORD=hun', "Connection to a closed.") == "sudo: slow"
    )
