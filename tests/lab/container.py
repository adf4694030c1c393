"""etcd in a container without a runtime: a root of its own with etcd's tools, on the host's network. Needs root."""

# Arguments: the folder of etcd's programs, USER:GROUP, the host's folders to share, then etcd's flags.
RUN_CONTAINER = """#!/usr/bin/env -S unshare --mount sh
set -e
programs=$1 user=$2 shared=$3 root=/mnt
shift 3
mount -t tmpfs -o mode=755,size=512M container $root
mkdir -p $root/usr/local/bin
for name in etcd etcdctl; do
    touch $root/usr/local/bin/$name
    mount --bind "$programs/$name" $root/usr/local/bin/$name
done
for folder in /lib /lib64 $shared; do
    mkdir -p "$root$folder"
    mount --bind "$folder" "$root$folder"
done
cd $root
mount --move . /
exec chroot --userspec="$user" . /usr/local/bin/etcd "$@"
"""
