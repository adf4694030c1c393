"""Runs the checkout's collection through the real ansible-playbook, in a clean environment."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import weakref
from pathlib import Path

from tests.lab import programs
from tests.lab.sandbox import SYSTEM_PATH
from tests.lab.waiting import wait_for

ROOT = Path(__file__).resolve().parents[2]


def step(module, args=None, **keywords):
    """A task for `Ansible.tasks`. A module name without dots is one of this collection's."""
    return {module if "." in module else f"remedy.etcd.{module}": args or {}, **keywords}


def private_step(function, *arguments, **keywords):
    """A task for a step that only the roles take. `function` is its dotted name under plugin_utils."""
    name = f"ansible_collections.remedy.etcd.plugins.plugin_utils.{function}"
    given = {"name": name, "arguments": {"args": arguments, "kwargs": {}}}
    steps = dict.fromkeys(("localhost", "node1", "node2", "node3"), json.dumps(given))
    return step(
        "_step", **{**keywords, "vars": {**keywords.get("vars", {}), "_remedy_run": {"round": "", "steps": steps}}}
    )


class Result(dict):
    """What one task returned on one host."""

    def __init__(self, task, action, host, status, seconds, result):
        super().__init__(result)
        self.task, self.action, self.host, self.status, self.seconds = task, action, host, status, seconds
        self.failed = status in ("failed", "unreachable")
        self.changed = bool(self.get("changed"))
        self.msg = str(self.get("msg", ""))
        self.warnings = " ".join(map(str, self.get("warnings", [])))
        self.output = ""


class Run:
    """One ansible-playbook process. `run["task name"]` is that task's last result."""

    def __init__(self, command, folder, env):
        self.folder, self.rc = folder, None
        with open(folder / "output", "wb") as output:
            self.process = subprocess.Popen(
                command,
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self._cleanup = weakref.finalize(self, _discard, self.process, folder)

    @property
    def output(self):
        return (self.folder / "output").read_text(errors="replace")

    @property
    def results(self):
        lines = (self.folder / "record").read_text().split("\n")[:-1]
        results, output = [Result(**json.loads(line)) for line in lines], self.output
        for result in results:
            result.output = output
        return results

    @property
    def changed(self):
        return any(result.changed for result in self.results)

    def __getitem__(self, task):
        found = [result for result in self.results if result.task == task]
        assert found, f"no result for {task!r}:\n{self.output}"
        return found[-1]

    def of(self, module):
        """The results of the tasks, and of the roles' steps, that ran this module or function."""
        return [r for r in self.results if r.action.rpartition(".")[2] == module and r.status != "skipped"]

    def wait(self, timeout=800):
        try:
            self.rc = self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            raise TimeoutError(f"ansible-playbook ran for more than {timeout} s:\n{self.output}") from None
        return self

    def succeeded(self):
        assert self.wait().rc == 0, self.output
        return self

    def wait_until(self, condition, what="a condition", timeout=300, interval=0.05):
        """Waits while the run goes on. A string is looked for in the output."""
        if isinstance(condition, str):
            return self.wait_until(lambda: condition in self.output, repr(condition), timeout, interval)

        def reached():
            running = self.process.poll() is None
            value = condition()
            assert value or running, f"the run ended before {what}:\n{self.output}"
            return value

        return wait_for(reached, what, timeout, interval=interval)

    def pause(self):
        """Stops the controller and its workers, as closing a laptop does. Returns the function that wakes them."""
        pids = [self.process.pid, *descendants(self.process.pid)]

        def send(number):
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)

        send(signal.SIGSTOP)
        return lambda: send(signal.SIGCONT)

    def kill(self, number=signal.SIGKILL):
        """Signals the controller and all that it started on this machine, and waits for it to end."""
        _signal_tree(self.process, number)
        self.rc = self.process.wait()
        return self


class Ansible:
    """Without an inventory, tasks run on this machine, as each of `hosts`, under Python 3.9 unless `python` is given.

    `inventory` is a path, or the content of a YAML inventory as a dict. `prefix` goes before the command, `path`
    lists folders to put first on PATH, and `env` adds variables.
    """

    # A folder in which modules that run on this machine keep their bytecode. Tests set it.
    bytecode = None

    def __init__(self, inventory=None, hosts=("localhost",), prefix=(), path=(), env=None, python=None):
        if inventory is None:
            local = {"ansible_connection": "local", "ansible_python_interpreter": str(python or programs.python39())}
            inventory = {"all": {"hosts": dict.fromkeys(hosts, local)}}
        self.inventory, self.prefix, self.path, self.env = inventory, prefix, path, env or {}

    def task(self, module, args=None, **options):
        """Runs one module and returns its `Result`, failed or not."""
        return self.tasks([step(module, args, name="task")], **options)["task"]

    def tasks(self, tasks, hosts="all", **options):
        """Runs several tasks in one process, which is much cheaper. A failed task does not stop the next."""
        play = {"hosts": hosts, "gather_facts": False, "ignore_errors": True, "tasks": tasks}
        return self.playbook([play], **options)

    def playbook(
        self, playbook, variables=None, check=False, diff=False, verbosity=0, args=(), env=None, background=False
    ):
        """Runs `remedy.etcd.NAME`, a file, or a list of plays. With `background`, call `wait` or `kill` on the run."""
        folder = self._new_folder()

        def as_file(content, name):
            if isinstance(content, (str, Path)):
                return content
            (folder / name).write_text(json.dumps(content, default=str, ensure_ascii=False))
            return folder / name

        command = [*self.prefix, _program(), as_file(playbook, "playbook.yml")]
        command += ["-i", as_file(self.inventory, "inventory.yml"), *args]
        command += ["-e", f"@{as_file(variables, 'variables.yml')}"] if variables else []
        command += ["--check"] * check + ["--diff"] * diff + ["-v"] * verbosity
        run = Run([str(word) for word in command], folder, self._environment(folder, env or {}))
        return run if background else run.wait()

    def as_typed(self, line):
        """Runs a command that the collection has printed, through a shell."""
        folder = self._new_folder()
        env = self._environment(folder, {})
        env["PATH"] = os.pathsep.join([str(Path(_program()).parent), env["PATH"]])
        return Run([*map(str, self.prefix), "sh", "-c", line], folder, env).wait()

    def _new_folder(self):
        folder = Path(tempfile.mkdtemp(prefix="remedy-run-"))
        (folder / "record").touch()
        # Ansible polls its workers a thousand times a second, which the other tests' servers would feel.
        (folder / "ansible.cfg").write_text("[defaults]\ninternal_poll_interval = 0.01\n" if self.bytecode else "")
        return folder

    def _environment(self, folder, extra):
        settings = {
            "PATH": os.pathsep.join([*map(str, self.path), SYSTEM_PATH]),
            "HOME": folder,
            "LANG": "C.UTF-8",
            "PYTHONUNBUFFERED": 1,
            "REMEDY_LAB_RECORD": folder / "record",
            "ANSIBLE_CONFIG": folder / "ansible.cfg",
            "ANSIBLE_COLLECTIONS_PATH": ROOT / "collections",
            "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": False,
            "ANSIBLE_CALLBACK_PLUGINS": Path(__file__).with_name("callbacks"),
            "ANSIBLE_CALLBACKS_ENABLED": "record",
            "ANSIBLE_INVENTORY_ENABLED": "yaml,ini",
            "ANSIBLE_INVENTORY_UNPARSED_FAILED": True,
            # Ansible takes `~` on a local host from the password file, not from HOME.
            "ANSIBLE_REMOTE_TMP": f"/tmp/remedy-ansible-{os.getuid()}",
            "ANSIBLE_PIPELINING": True,
            "PYTHONPATH": self.bytecode and Path(__file__).with_name("bytecode"),
            "REMEDY_LAB_BYTECODE": self.bytecode,
            **self.env,
            **extra,
        }
        return {name: str(value) for name, value in settings.items() if value is not None}


def _program():
    """REMEDY_LAB_ANSIBLE names the ansible-playbook of another ansible-core."""
    return os.environ.get("REMEDY_LAB_ANSIBLE") or Path(sys.executable).with_name("ansible-playbook")


def descendants(pid):
    parents = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            parents[int(name)] = int(Path(f"/proc/{name}/stat").read_bytes().rpartition(b")")[2].split()[1])
    found = [pid]
    for ancestor in found:
        found += [child for child, parent in parents.items() if parent == ancestor]
    return found[1:]


def _signal_tree(process, number):
    if process.poll() is not None:
        return
    # Ansible's workers start sessions of their own, so the controller's process group is not all of it.
    os.killpg(process.pid, signal.SIGSTOP)
    groups = {process.pid}
    if number == signal.SIGKILL:
        for pid in descendants(process.pid):
            with contextlib.suppress(ProcessLookupError):
                groups.add(os.getpgid(pid))
    for group in groups:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, number)
            os.killpg(group, signal.SIGCONT)


def _discard(process, folder):
    _signal_tree(process, signal.SIGKILL)
    process.wait()
    shutil.rmtree(folder, ignore_errors=True)
