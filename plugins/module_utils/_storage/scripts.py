"""The shell functions that our units run. They need no Python, which an OpenShift node need not have."""

from __future__ import annotations

from .layout import FORMAT, OLD_PREFIX

ANY_HOST = (
    rf"""set -eu
umask 077
FORMAT={FORMAT}
OLD={OLD_PREFIX}
SAVE=$STORE/save
PARTIAL=.remedy-partial
"""
    + r"""
refuse() {
    echo "etcd is kept from starting: $*" >&2
    exit 1
}

await() {
    seconds=0
    until "$@"; do
        seconds=$((seconds + 1))
        [ "$seconds" -le 90 ] || return 1
        sleep 1
    done
}

# Runs find on the member's data at the top of a folder.
each_entry() {
    folder=$1
    shift
    find "$folder" -mindepth 1 -maxdepth 1 ! -name lost+found ! -name "$OLD*" ! -name "$PARTIAL" "$@"
}

copy() {
    each_entry "$2" -exec rm -rf {} +
    each_entry "$1" -exec cp -a -t "$2" {} +
    chown --reference="$1" "$2"
    chmod --reference="$1" "$2"
    ! stat -c %C "$1" >/dev/null 2>&1 || chcon --reference="$1" "$2"
    sync -f "$2"
    diff -qr -x lost+found -x "$OLD*" -x "$PARTIAL" "$1" "$2"
}

find_volume() {
    device=$(blkid -c /dev/null -l -o device -t "UUID=$UUID")
}

volume() {
    await find_volume || refuse "no device has the UUID $UUID. Attach it."
}

ramdisk() {
    : # There is nothing to wait for.
}

require_save() {
    [ -e "$SAVE/complete" ] ||
        refuse "its ramdisk was not saved, as after a crash. Replace the member: remedy.etcd.rejoin."
    [ "$(cat "$SAVE/complete")" = "format=$FORMAT" ] || refuse "$SAVE was written by a newer remedy.etcd."
}

admit() {
    if [ -e "$SIGNALS.may-start-empty" ]; then
        rm "$SIGNALS.may-start-empty"
        MAY_BE_EMPTY=yes
    elif [ "$BACKING" = ramdisk ] && { [ ! -d "$DATA/member" ] || [ -e "$DATA/$PARTIAL" ]; }; then
        require_save
        touch "$DATA/$PARTIAL"
        copy "$SAVE/data" "$DATA"
    fi
    # From here on etcd writes, and any save is stale.
    for marker in "$DATA/$PARTIAL" "$SAVE/complete" "$SIGNALS.leaving"; do
        if [ -e "$marker" ]; then
            rm "$marker"
            sync -f "${marker%/*}"
        fi
    done
    [ -n "${MAY_BE_EMPTY:-}" ] || [ -d "$DATA/member/wal" ] ||
        refuse "$DATA holds no data. Replace the member: remedy.etcd.rejoin."
}

# The etcd processes that have a file open on the data directory's filesystem.
users() {
    number=$(stat -c %d "$DATA")
    for comm in $(grep -lxs etcd /proc/[0-9]*/comm); do
        process=${comm%/comm}
        if stat -L -c %d "$process"/fd/* 2>/dev/null | grep -qx "$number"; then
            echo "${process#/proc/}"
        fi
    done
}

save() {
    if [ -e "$SIGNALS.leaving" ] || ! findmnt -t tmpfs --mountpoint "$DATA" >/dev/null; then
        return
    fi
    # A container outlives kubelet. What etcd has acknowledged is in its log, even if it has to be killed.
    round=0
    while pids=$(users) && [ -n "$pids" ]; do
        [ "$round" -ne 0 ] || kill -TERM $pids || true
        [ "$round" -lt 50 ] || kill -KILL $pids || true
        round=$((round + 1))
        sleep 0.2
    done
    rm -f "$SAVE/complete"
    mkdir -p "$SAVE/data"
    copy "$DATA" "$SAVE/data"
    echo "format=$FORMAT" >"$SAVE/complete.partial"
    sync -f "$SAVE"
    mv "$SAVE/complete.partial" "$SAVE/complete"
    sync -f "$SAVE"
}
"""
)

# These run at every boot, before the mount and before etcd. If the bare directory has data, that is the current data.
FIRST_BOOT = r"""
STAGING=$STORE/staging

begin() {
    mkdir -p "$STAGING"
    if [ ! -d "$DATA" ]; then
        mkdir "$DATA"
        [ ! -e /sys/fs/selinux/enforce ] || restorecon "$DATA"
    fi
    ! mountpoint -q "$STAGING" || umount "$STAGING"
}

# Were the units removed, etcd would find a directory that is empty and that it cannot write to.
seal() {
    mkdir -p "$DATA"
    chattr +i "$DATA"
    sync -f "$STORE"
}

has_entries() {
    [ -n "$(each_entry "$1" -print)" ]
}

is_zero() {
    cmp -s -n 1048576 -i "$1:0" "$DEVICE" /dev/zero
}

claim_device() {
    await test -b "$DEVICE" || refuse "$DEVICE is not there. Attach it."
    [ "$(lsblk -nro NAME "$DEVICE" | wc -l)" -eq 1 ] || refuse "$DEVICE is partitioned or in use."
    ! findmnt --source "$DEVICE" >/dev/null || refuse "$DEVICE is mounted."
    size=$(blockdev --getsize64 "$DEVICE")
    [ "$size" -ge $((2 * $(du -sb "$DATA" | cut -f1) + 268435456)) ] || refuse "$DEVICE is too small."
    signatures=$(wipefs --no-act --noheadings --output TYPE "$DEVICE")
    case $signatures in
    xfs | ext4) ;;
    "")
        is_zero 0 && is_zero $((size - 1048576)) || refuse "$DEVICE is not blank. If it is new, run mkfs on it."
        [ -n "${FORMAT_AS:-}" ] || refuse "$DEVICE has no filesystem, and format is not set."
        "mkfs.$FORMAT_AS" -q "$DEVICE"
        ;;
    *) refuse "$DEVICE holds other data:" $signatures ;;
    esac
}

adopt_volume() {
    if mountpoint -q "$DATA"; then
        return
    fi
    begin
    if [ ! -e "$STORE/uuid" ] || has_entries "$DATA"; then
        [ ! -e "$STORE/ramdisk" ] || refuse "its data is on a ramdisk. Go back to the original disk first."
        claim_device
        mount "$DEVICE" "$STAGING"
        if has_entries "$STAGING" && [ ! -e "$STAGING/$PARTIAL" ]; then
            umount "$STAGING"
            refuse "$DEVICE holds other data."
        fi
        touch "$STAGING/$PARTIAL"
        sync -f "$STAGING"
        copy "$DATA" "$STAGING"
        umount "$STAGING"
        blkid -p -o value -s UUID "$DEVICE" >"$STORE/uuid.partial"
        sync -f "$STORE"
        mv "$STORE/uuid.partial" "$STORE/uuid"
        sync -f "$STORE"
        chattr -i "$DATA"
        mv -T "$DATA" "$STORE/$OLD$(date -u +%Y%m%dT%H%M%S)"
    fi
    seal
    UUID=$(cat "$STORE/uuid")
    volume
    ln -sfn "$device" "$SIGNALS.device"
}

adopt_ramdisk() {
    if mountpoint -q "$DATA"; then
        return
    fi
    begin
    [ ! -e "$STORE/uuid" ] || refuse "its data is on a volume. Go back to the original disk first."
    if [ ! -e "$STORE/ramdisk" ]; then
        # What is there, which at an installation is nothing, becomes the first save.
        mkdir -p "$SAVE"
        [ -e "$SAVE/data" ] && ! has_entries "$DATA" || mv -T "$DATA" "$SAVE/data"
        echo "format=$FORMAT" >"$SAVE/complete"
        sync -f "$SAVE"
        touch "$STORE/ramdisk"
    fi
    ! has_entries "$DATA" || refuse "$DATA holds data that the ramdisk would hide."
    seal
}

# One rename ends the return, so the directory is either empty and sealed, or whole.
bring_back() {
    mkdir -p "$STORE/returning"
    copy "$1" "$STORE/returning"
    chattr -i "$DATA"
    mv -T "$STORE/returning" "$DATA"
    sync -f "$STORE"
}

adopt_original() {
    ! mountpoint -q "$DATA" || refuse "$DATA is still mounted. Reboot."
    begin
    if [ -e "$STORE/uuid" ]; then
        UUID=$(cat "$STORE/uuid")
        volume
        mount "$device" "$STAGING"
        has_entries "$DATA" || bring_back "$STAGING"
        old=$STAGING/$OLD$(date -u +%Y%m%dT%H%M%S)
        mkdir -p "$old"
        each_entry "$STAGING" -exec mv -t "$old" {} +
        umount "$STAGING"
    elif [ -e "$STORE/ramdisk" ] && ! has_entries "$DATA"; then
        require_save
        bring_back "$SAVE/data"
    fi
    if [ -e "$SAVE" ]; then
        rm -f "$SAVE/complete"
        mv -T "$SAVE" "$STORE/$OLD$(date -u +%Y%m%dT%H%M%S)-save"
    fi
    rm -f "$STORE/uuid" "$STORE/ramdisk"
    sync -f "$STORE"
}
"""
