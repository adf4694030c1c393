"""The one renderer of systemd units, for plain hosts and for MachineConfigs. Pure.

The member's service requires the data unit, which requires the mount, which requires the prepare unit. No target
wants any of them, so a missing device stops etcd and not the boot.
"""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping

from .layout import FORMAT, UNIT_FOLDER, Backing, Layout
from .scripts import ANY_HOST, FIRST_BOOT

HEADER = f"# Written by remedy.etcd, format {FORMAT}. Changes are overwritten.\n"


def render(
    layout: Layout, backing: Backing, services: Iterable[str], first_boot: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Each file's text by its path. With `first_boot`, the settings for it, the units also move the data at boot."""
    settings = {
        "BACKING": backing.kind,
        "DATA": layout.data_dir,
        "STORE": layout.store,
        "SIGNALS": layout.signals,
        "UUID": backing.uuid,
        "FSTYPE": backing.fstype,
        # An installation starts its members on empty directories.
        "MAY_BE_EMPTY": "" if first_boot is None else "yes",
        **(first_boot or {}),
    }
    environment = "".join(f"Environment={name}={value}\n" for name, value in settings.items() if value)
    step = f"/bin/sh {layout.script}"
    needs = f"{layout.prepare_unit}" + ("" if backing.kind == "original" else f" {layout.mount_unit}")
    files = {
        layout.script: f'{ANY_HOST}{"" if first_boot is None else FIRST_BOOT}\n"$1"\n',
        f"{UNIT_FOLDER}/{layout.prepare_unit}": f"""\
[Unit]
Description=Find the {backing.kind} storage for etcd's {layout.data_dir}
RequiresMountsFor={posixpath.dirname(layout.data_dir)}

[Service]
Type=oneshot
RemainAfterExit=yes
{environment}ExecStart={step} {"" if first_boot is None else "adopt_"}{backing.kind}
""",
        f"{UNIT_FOLDER}/{layout.data_unit}": f"""\
[Unit]
Description=Let etcd start only on current data in {layout.data_dir}
Requires={needs}
RequiresMountsFor={layout.data_dir}
After={needs} network.target

[Service]
Type=oneshot
RemainAfterExit=yes
TimeoutStopSec=30min
{environment}ExecStart={step} admit
ExecStop={step} save
""",
    }
    if backing.kind != "original":
        files[f"{UNIT_FOLDER}/{layout.mount_unit}"] = _mount_unit(layout, backing)
    for service in services:
        files[layout.drop_in(service)] = f"[Unit]\nRequires={layout.data_unit}\nAfter={layout.data_unit}\n"
    return {path: HEADER + text for path, text in files.items()}


def ramdisk_options(backing: Backing) -> str:
    return f"size={backing.size},mode=0700"


def _mount_unit(layout: Layout, backing: Backing) -> str:
    if backing.kind == "ramdisk":
        what, options = "tmpfs", ramdisk_options(backing)
    else:
        # One MachineConfig serves many nodes. Each one's prepare unit links to the device with its own UUID.
        what, options = f"UUID={backing.uuid}" if backing.uuid else f"{layout.signals}.device", "defaults"
    return f"""\
[Unit]
Description=etcd's data on a {backing.kind}
# By default a mount comes before local-fs.target, and so before any ordinary service.
DefaultDependencies=no
Requires={layout.prepare_unit}
After={layout.prepare_unit}
Conflicts=umount.target
Before=umount.target

[Mount]
What={what}
Where={layout.data_dir}
Type={backing.fstype or "auto"}
Options={options}
LazyUnmount=yes
"""
