"""Ways to break a real member. Each takes a stopped member of a healthy cluster, and is named for what it does."""

import random
import shutil

from tests.lab import programs

PAGE = 4096


def overwrite(path, start, length):
    with open(path, "r+b") as file:
        file.seek(start)
        file.write(random.Random(1).randbytes(length))


def damage_the_database(member):
    database = member.data_dir / "member/snap/db"
    overwrite(database, 2 * PAGE, database.stat().st_size - 2 * PAGE)


def damage_the_meta_pages(member):
    overwrite(member.data_dir / "member/snap/db", 0, 2 * PAGE)


def cut_the_database(member):
    with open(member.data_dir / "member/snap/db", "r+b") as file:
        file.truncate(3 * PAGE)


def damage_the_wal(member):
    overwrite(min((member.data_dir / "member/wal").glob("*.wal")), 50_000, 16)


def wipe(member):
    shutil.rmtree(member.data_dir)


def wipe_and_join(member):
    wipe(member)
    member.flags["initial-cluster-state"] = "existing"


def found_another_cluster(member):
    wipe(member)
    member.flags["initial-cluster"] = f"{member.name}={member.peer_url}"


def listen_on_a_foreign_address(member):
    member.flags["listen-peer-urls"] = "http://192.0.2.1:2380"


def misspell_a_flag(member):
    member.flags["quota-backend-byte"] = 1


def shorten_the_election(member):
    member.flags["election-timeout"] = 300


def run_version(member, version):
    member.prefix = ["sh", "-c", f'shift; exec {programs.etcd_bin(version)}/etcd "$@"', "sh"]


def limit_memory(member):
    member.prefix = ["prlimit", "--data=45000000", "--stack=500000"]


def limit_files(member):
    member.prefix = ["prlimit", "--nofile=100"]


def fill_the_disk(member):
    """Moves the data to a small filesystem, which only the member sees, and fills it."""
    script = 'mkdir -p "$0.small" && mount -t tmpfs -o size=200m small "$0.small"'
    script += ' && cp -a --sparse=always "$0/." "$0.small"'
    script += ' && mount --bind "$0.small" "$0" && { head -c 200M /dev/zero >"$0/filler" 2>/dev/null; exec "$@"; }'
    member.prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, member.data_dir]
