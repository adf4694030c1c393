---
argument_specs:
  main:
    short_description: Measure the disks of each etcd cluster, or move its data
    description:
      - It also takes the connection, snapshot, pause and consent variables of the C(remedy.etcd.cluster) role.
    options:
      remedy_backing:
        description: Where each member's data is to be. Without this, the present disks are only measured.
        type: str
        choices: [volume, ramdisk, original]
      remedy_device:
        description: For a volume, the block device. Set it for each host where the paths differ.
        type: str
      remedy_format:
        description: Consent to format a blank device, as V(xfs), V(ext4) or V(true).
        type: raw
        default: false
      remedy_allow_slow_device:
        description: Use a device that fails the benchmark.
        type: bool
        default: false
      remedy_ramdisk_size:
        description: By default, and at least, twice etcd's quota plus 512MiB.
        type: str
      remedy_allow_data_loss:
        description: Consent to a ramdisk. If a majority loses power, all since the last snapshot is lost.
        type: bool
        default: false
