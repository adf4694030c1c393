"""Hosts as a restore sees them: before it, and at each of its steps."""

from dataclasses import asdict, replace

from ansible_collections.remedy.etcd.plugins.module_utils._copies.copy import Branch
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore import planning, survivors
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore.model import RestoreOptions

from tests.unit.copies import world
from tests.unit.copies.world import Data, members

MEMBERS = members()
OPTIONS = RestoreOptions("survivors", allow_data_loss=True)
ROLLBACK = replace(OPTIONS, allow_rollback=True)
NOW = 1_800_000_000
DATA = Data.founded().put(30)
LATER = DATA.put(10, term=2)
EMPTIED = Data.founded(began_at=1).put(50, term=9)


def host(name, data=DATA, **fields):
    return world.host(name, data, **fields)


def plan_for(hosts, now=NOW):
    return planning.new_plan("x", OPTIONS, hosts, survivors.choose(hosts, None), now)


PLAN = plan_for([host(name) for name in "abc"])
RESTORED = DATA.restored("new", PLAN.revision, Branch("old", 31, DATA.end, ("old",)))


def at(name, step, **fields):
    """A host at this step of PLAN."""
    if step == "staged":
        return host(name, fenced_by="x", staged_for="x", **fields)
    record = asdict(PLAN) | {"step": step, "cluster_id": "new"}
    usual = {"data": RESTORED, "fenced_by": "x" if step in ("set_aside", "install") else None}
    return host(name, restore=record, **usual | fields)


def serving(name, data, **fields):
    return host(name, data, running=True, serving=[f"https://{name}:2379"], **fields)
