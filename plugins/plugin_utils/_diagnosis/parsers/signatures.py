"""How a log line is recognised, and the lines of a member's life that many rules read.

A signature is a literal to search for, and what must stand around it in flat text. The surroundings are always
something that only a program writes, so a sentence that mentions the same words matches nothing.
The first signature of a literal that matches wins. The wording is that of etcd 3.2 to 3.7.
"""

from __future__ import annotations

from typing import NamedTuple


class Signature(NamedTuple):
    """Groups in `before` and `after`: `subject`, `seconds` (a Go duration), and the integers `n1` and `n2`."""

    kind: str
    literal: str
    # Next to the literal.
    before: str = ""
    after: str = ""
    # Anywhere in its line.
    line_has: str = ""
    line_lacks: str = ""
    # Anywhere in the few dozen lines up to the literal, and from it on.
    above: str = ""
    below: str = ""
    quotes_line_above: bool = False
    # `before`, the literal and `after` are all that a file or a code block holds: an error without its log line.
    alone: bool = False


ID = r"[0-9a-f]{8,16}"
PEER = rf"(?P<subject>{ID})"
TOOK = r"(?P<seconds> (?:\d{1,12} (?:\.\d{1,12})? (?:ns|µs|us|ms|s|m|h)){1,3} )"
NAME = r"[\w.-]{1,253}"
KLOG = r"[IWEF]\d{4} ~? \d\d:\d\d:\d\d"

# What packages call the program in the journal.
PROGRAM = r"etcd (?: [23] | -wrapper | _container )?"
# Under systemd, etcd up to 3.4 logs bare messages, with no level and no package.
JOURNAL = rf"(?: {PROGRAM} \[\d+\] : | :\d\d ~? [\w.-]{{1,64}}? etcd : )"
# The start of a message, as zap's JSON and console forms, logrus, klog, capnslog and the journal write it.
MSG = rf"(?: msg[:=] | \.go:\d+\]? | [DINWEC]\| [\w/]+ : | {JOURNAL} )"
# The start of an error that a message quotes.
ERROR = r"(?: [:=] \[? | [\d\]] \( | \d[,|] )"
# The start of a message, a quoted error or a panic. raft's own logger puts only a time before its last words.
FAILURE = rf"(?: {MSG} | (?:error|err|panic) [:=] | raft 20[\d/~:]{{12,20}} )"

_PACKAGES = (
    "etcdserver|etcdmain|embed|mvcc|wal|snap|rafthttp|v3rpc|backend|osutil|traceutil|raft|etcdhttp|membership|schema"
    "|fileutil|flags|netutil|bbolt|v3alarm|v3compactor|lease|txn|apply"
)
# A line that etcd's server wrote.
ETCD_CALLER = rf"(?: (?:caller:|info|warn|error|fatal|panic) (?:{_PACKAGES}) [\w@.]* / \w+\.go:\d | logger:raft, )"
ETCD_PACKAGE = rf"(?:pkg/)? (?:{_PACKAGES}) [\w/]* :"
BY_ETCD = rf"{ETCD_CALLER} | [DINWEC]\| {ETCD_PACKAGE} | {JOURNAL} | raft 20\d\d/\d\d/"
# The stack trace that follows a Go program's last words.
STACK = r"(?: goroutine \d+ [\w=~]{0,80} \[ | runtime stack: )"
# systemd's words about etcd's own unit. A snap puts its name first.
ETCD_UNIT = r"\] : (?: snap \. [\w-]{1,40} \. (?:daemon-)? )? etcd [\w@-]*"
# Or about the unit whose process is etcd. RKE2's etcd outlives its unit, and a k3s agent has none.
UNIT = rf"(?: {ETCD_UNIT} | \] : k3s (?!-agent) [\w@-]* )"

_TERM = r"(?P<n1>\d{1,18})"
_CLOSED = r"(?: connection refused | EOF )"

_LEADERSHIP = (
    Signature("elected", "elected leader", before=rf"raft\.node: {ID}", after=rf"{PEER} at term {_TERM}"),
    Signature("elected", "changed leader from", before=ID, after=rf"{ID} to {PEER} at term {_TERM}"),
    Signature("elected", "became leader at term", before=r"(?P<subject>[0-9a-f]{12,16})", after=_TERM),
    Signature("hand_over", "received MsgTimeoutNow from", before=r"\[term (?P<n1>\d{1,18}) \]"),
    Signature("hand_over", "starts to transfer leadership", before=r"\[term (?P<n1>\d{1,18}) \]"),
    Signature("lone_member", "leadership transfer", before="skipped", after="for single (?:voting)? member cluster"),
    Signature("follower", "leadership transfer", before="skipped", after="; local server | for stopping non-leader"),
    Signature("hand_over", "leadership transfer", before=MSG, after="starting | finished"),
    Signature("hand_over", "leadership transfer", before=rf"{ID} (?:starts|finished)", after=rf"from {ID} to"),
)

_STARTS_AND_STOPS = (
    Signature("stopped", "received signal; shutting down", before=MSG),
    Signature("stopped", "received signal; shutting down", after=r"[,{] signal:"),
    Signature("stopped", "signal, shutting down...", before=rf"(?: osutil: | {JOURNAL} ) received \w+"),
    # Only a standalone etcd logs its stop signal.
    Signature("stopped", "Lightweight Kubernetes", before=r"systemd \[\d+\] : Stopping (?: k3s\.service - )?"),
    Signature("closed", "closed etcd server", before=MSG),
    Signature("restarted", "restarting local member", before=MSG),
    Signature("restarted", "restarting member", after=rf"{ID} in cluster {ID} at commit"),
    Signature("first_start", "starting local member", before=MSG),
    Signature("first_start", "starting member", before=MSG, after=rf"{ID} in cluster"),
    Signature("ready", "ready to serve client requests", before=MSG),
    # A compaction is a request that the cluster committed.
    Signature("compacted", "finished scheduled compaction", before=MSG),
    Signature("compacted", "compact tree index", before=MSG),
)

_PEERS = (
    Signature("peer_closed", "became inactive", before=rf"{MSG} peer", after=rf".*? peer-id: {PEER} , .* {_CLOSED}"),
    Signature("peer_down", "became inactive", before=rf"{MSG} peer", after=rf".*? peer-id: {PEER} [,}}]"),
    Signature("peer_down", "became inactive", before=rf"{MSG} peer {PEER}"),
    Signature("peer_closed", "on stream", before=rf"{MSG} failed to (?:dial|read) {PEER}", after=rf".* {_CLOSED}"),
    Signature("peer_up", "became active", before=rf"{MSG} peer", after=rf"[,{{] peer-id: {PEER} [,}}]"),
    Signature("peer_up", "became active", before=rf"{MSG} peer {PEER}"),
    Signature("peer_removed", "removed remote peer", after=rf".*? removed-remote-peer-id: {PEER} [,}}]"),
    Signature("peer_removed", "removed peer", before=MSG, after=PEER),
    Signature("peer_listed", "member from store", before=rf"{MSG} recovered/added", after=rf".*? peer-id: {PEER} ,"),
)

_SIZES = (
    Signature("size", "current-db-size-bytes", after=r": (?P<n1>\d{1,15}) , .*? in-use-bytes: (?P<n2>\d{1,15}) [,}]"),
    Signature("quota", "quota-size-bytes", after=r": (?P<n1>\d{1,15}) ,"),
    Signature("quota", "quota-backend-bytes", before=",", after=r": (?P<n1>\d{1,15}) ,"),
    Signature("defrag_started", "starting defragment", before=MSG),
    Signature("defrag_started", "starting to defragment the storage", before=MSG),
    Signature("defragmented", "finished defragment", before=MSG, after=rf"ing directory .* took: {TOOK}"),
    Signature("defragmented", "finished defragment", before=MSG),
    Signature(
        "unused_share",
        "backend store fragmented:",
        before=rf"etcd member (?P<subject>{NAME})",
        after=r"(?P<n2>\d{1,3}) (?:\.\d+)? %, dbSize: (?P<n1>\d{1,15})",
    ),
    Signature(
        "operator_defrag_started",
        "Attempting defrag on member:",
        after=rf"(?P<subject>{NAME}) , (?:memberID: \w+ ,)? dbSize: (?P<n1>\d{{1,15}}), dbInUse: (?P<n2>\d{{1,15}}),",
    ),
    Signature("operator_defragmented", "member has been defragmented:", after=rf"(?P<subject>{NAME}) , memberID"),
)

# What a healthy member logs as an error when it starts or stops, or when a peer does, or joins.
ROUTINE = r"""
    use of closed network connection | mux: server closed | http: Server closed | server is stopping
    | server has been stopped | failed to (?: read | write | dial | find member ) [0-9a-f]{8} | publish error
    | failed to update storage version | notify systemd | forgot to set Type=notify | connection close error
    | cannot monitor file descriptor | error updating cluster version | Failed to monitor cluster version
    | rejecting promote learner: learner is not ready
"""
_ERRORS = (
    Signature("error", '"level":"error"', line_has=ETCD_CALLER, line_lacks=ROUTINE),
    Signature("error", "\terror\t", before=r"[\dZ]", line_has=ETCD_CALLER, after=r"\w+/\w+\.go", line_lacks=ROUTINE),
    Signature("error", " E | ", before=r"\d", after=ETCD_PACKAGE, line_lacks=ROUTINE),
)

COMMON = (*_LEADERSHIP, *_STARTS_AND_STOPS, *_PEERS, *_SIZES, *_ERRORS)
