"""Write a plan as manifests, and create nothing."""

from __future__ import annotations

import hashlib
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from ...module_utils._deletions.keys import DEFINITIONS
from ...module_utils._errors import RemedyError
from ...module_utils._files import write_atomically
from .._base.report import Report
from .._kubernetes.objects import Object
from .api import Api
from .item import EXISTS, PLANNED, REFUSED, WRITTEN, Item
from .owners import absent_owners, present_owners
from .planning import Plan
from .preparing import drop, prepared
from .stored import Stored

# Only the apiserver can turn its protobuf into JSON, by a dry run. That needs a namespace that exists.
_STAND_IN = "kube-public"
# kubectl must have seen a CRD before it reads that kind. It does not look into subfolders.
_DEFINITIONS, _EXISTING = "definitions", "existing"
_ACCOUNT_FIELDS = ("serviceAccountName", "serviceAccount")
_LONGEST_NAME = 180
# kubectl's YAML and Python's disagree on which other words are numbers or booleans.
_SURELY_TEXT = re.compile(r"(?![yYnN]$)[A-Za-z/][\w./:-]*")


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> Any:
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if _SURELY_TEXT.fullmatch(text) else '"')


_Dumper.add_representer(str, _Dumper.represent_text)


def write_manifests(api: Api, plan: Plan, dest: str, report: Report) -> list[str]:
    """Returns the commands that create the objects."""
    folder = Path(dest.strip()).expanduser().absolute()
    # The old copy of one that exists again is what the user would compare it with.
    items = [one for one in plan.items if one.action == PLANNED or (one.action == EXISTS and one.name.namespace)]
    converted = _as_json(api, items)
    owners = present_owners(api, [item.stored for item, _content in converted if item.stored])
    coming, files = {item.stored.uid for item in plan.planned if item.stored}, {}
    for (item, content), present in zip(converted, owners, strict=True):
        content["metadata"] |= {"ownerReferences": present} if present else {}
        if (
            item.action == PLANNED
            and item.stored
            and any(one["uid"] in coming for one in absent_owners(item.stored, present))
        ):
            item.notes.append("is written without its owner, whose new uid is not known yet")
        files[folder / _file_name(item)] = yaml.dump(content, Dumper=_Dumper, width=2**30).encode()
    try:
        missing = _missing(folder, files)
        report.changed = bool(missing) and report.check_mode
        for path in missing if not report.check_mode else ():
            for parent in (folder, path.parent):
                parent.mkdir(0o700, parents=True, exist_ok=True)
            write_atomically(str(path), files[path])
            report.changed = True
    except OSError as error:
        raise RemedyError(
            f"dest: {error.filename or folder} cannot be written: {error.strerror}. Give another folder."
        ) from None
    for item, _content in converted:
        if item.action == EXISTS:
            item.notes.append(f"exists again. Its deleted copy goes to {folder / _file_name(item)}")
        elif not report.check_mode:
            item.settle(WRITTEN)
    return [*(one.command for one in plan.rebindings), *_commands(folder, list(files))]


def _as_json(api: Api, items: Sequence[Item]) -> list[tuple[Item, Object]]:
    bodies = [(item, item.body) for item in items if item.body]
    converted = [(item, body.content) for item, body in bodies if not body.is_protobuf]
    for item, content in converted:
        drop(content, *("status",) * (item.name.resource == DEFINITIONS))
    trials = [(item, _in_stand_in(body, item.action == EXISTS)) for item, body in bodies if body.is_protobuf]
    replies = api.send([sent.creation("dryRun=All") for _item, sent in trials])
    for (item, sent), reply in zip(trials, replies, strict=True):
        if reply.is_ok and item.body:
            converted.append((item, _as_it_was(reply.body, item.body, sent)))
        elif item.action == PLANNED:
            item.settle(REFUSED, f"cannot be written: the dry run that decodes it {reply.reason_for(sent)}")
    return converted


def _in_stand_in(body: Stored, exists: bool) -> Stored:
    if not body.name.namespace:
        return body
    moved = replace(body.copied(), name=body.name._replace(namespace=_STAND_IN))
    moved.metadata["namespace"] = _STAND_IN
    if body.name.resource == "services" and exists:
        # Its addresses are those of the one that exists.
        for holder in (moved.spec, *moved.spec.get("ports", [])):
            drop(
                holder,
                "nodePort",
                "healthCheckNodePort",
                *("clusterIP", "clusterIPs") * (holder.get("clusterIP") != "None"),
            )
    elif body.name.resource == "pods":
        drop(moved.spec, *_ACCOUNT_FIELDS)
    elif body.name.resource in ("serviceaccounts", "configmaps", "roles", "rolebindings"):
        # That namespace has a few of these, and nothing else in them depends on the name.
        moved.metadata["name"] = "remedy-etcd-undelete"
    return moved


def _as_it_was(answer: Object, body: Stored, sent: Stored) -> Object:
    """Without what the dry run has added."""
    content = prepared(Stored(body.name, answer))[0].content
    content["metadata"] |= {"name": body.name.name} | (
        {"namespace": body.name.namespace} if body.name.namespace else {}
    )
    drop(content, "status")
    if body.name.resource == "pods":
        content["spec"] |= {name: body.spec[name] for name in _ACCOUNT_FIELDS if body.spec.get(name)}
    if body.name.resource == "services":
        drop(
            content["spec"],
            *(name for name in ("clusterIP", "clusterIPs", "healthCheckNodePort") if name not in sent.spec),
        )
        for port, ours in zip(content["spec"].get("ports", []), sent.spec.get("ports", []), strict=True):
            drop(port, *("nodePort",) * (not ours.get("nodePort")))
    return content


def _file_name(item: Item) -> str:
    """kubectl takes a folder's files in the order of their names."""
    text = "_".join(filter(None, item.name))
    name = re.sub(r"[^\w.-]", "-", text, flags=re.ASCII)[:_LONGEST_NAME]
    name += f"-{hashlib.sha256(text.encode()).hexdigest()[:8]}" * (name != text)
    subfolder = _EXISTING if item.action == EXISTS else _DEFINITIONS if item.name.resource == DEFINITIONS else ""
    return os.path.join(subfolder, f"{item.tier}_{name}.yaml")


def _missing(folder: Path, files: dict[Path, bytes]) -> list[Path]:
    """Refuses a folder with other manifests: kubectl would create them too, and they may be the user's work."""
    present = [
        path
        for kind in ("yaml", "yml", "json")
        for part in ("", _DEFINITIONS)
        for path in (folder / part).glob(f"*.{kind}")
    ]
    for path in (*present, *(one for one in files if os.path.lexists(one))):
        if path.is_symlink() or path.read_bytes() != files.get(path):
            raise RemedyError(f"dest: {path} is not what this run would write there. Give a new or an empty folder.")
    return [path for path in files if not path.exists()]


def _commands(folder: Path, files: Sequence[Path]) -> list[str]:
    definitions, parents = str(folder / _DEFINITIONS), {path.parent for path in files}
    commands = []
    if folder / _DEFINITIONS in parents:
        commands += [["create", "-f", definitions], ["wait", "--for=condition=Established", "-f", definitions]]
    commands += [["create", "-f", str(folder)]] * (folder in parents)
    if parents == {folder / _EXISTING}:
        commands.append(["diff", "-f", str(folder / _EXISTING)])
    return [shlex.join(["kubectl", *words]) for words in commands]
