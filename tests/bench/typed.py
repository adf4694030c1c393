"""Ansible's commands as a user types them: with its default settings, and without the lab's recording callback."""

import time

from tests.lab.ansible import Ansible

DEFAULTS = dict.fromkeys(("ANSIBLE_PIPELINING", "ANSIBLE_CALLBACK_PLUGINS", "ANSIBLE_CALLBACKS_ENABLED"))


class Terminal:
    """`inventory` is a path, and `prefix` goes before each command."""

    def __init__(self, inventory, prefix=()):
        self._inventory, self._ansible = inventory, Ansible(inventory, prefix=prefix, env=DEFAULTS)

    def ping(self, pattern, hosts):
        """The seconds that it takes to ping that many hosts."""
        seconds, output = self._timed(f"ansible {pattern} -m ping")
        assert output.count('"ping": "pong"') == hosts, output
        return seconds

    def playbook(self, name, **variables):
        """The seconds that a playbook of the collection takes to succeed, and its output."""
        options = "".join(f" -e {variable}={value}" for variable, value in variables.items())
        return self._timed(f"ansible-playbook remedy.etcd.{name}{options}")

    def _timed(self, command):
        started = time.monotonic()
        run = self._ansible.as_typed(f"{command} -i {self._inventory}").succeeded()
        return time.monotonic() - started, run.output
