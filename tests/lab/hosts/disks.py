"""Loop devices. Their files are sparse and lie in the lab's tmpfs, so an unthrottled disk is always a fast one."""

import json
from pathlib import Path

from .machine import run


def attach(image, size):
    run("truncate", "--size", size, image)
    return run("losetup", "--find", "--show", "--partscan", image).stdout.strip()


def attached_under(folder):
    """Map each loop device whose file is below `folder` to that file."""
    listing = run("losetup", "--list", "--json", "--output", "NAME,BACK-FILE").stdout or '{"loopdevices": []}'
    files = {loop["name"]: Path(loop["back-file"] or "") for loop in json.loads(listing)["loopdevices"]}
    return {device: image for device, image in files.items() if image.is_relative_to(folder)}


def detach(device):
    run("losetup", "--detach", device)
