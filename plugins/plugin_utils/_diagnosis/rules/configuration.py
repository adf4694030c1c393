"""The rule about an address, a permission or a setting that keeps etcd from starting or joining."""

from __future__ import annotations

from ..case import Case
from ..findings import CRITICAL, WARNING, Finding, evidence, quote, remedy
from ..observations import Event, Place
from ..parsers.parts import BY_ETCD, JOURNAL
from ..parsers.signatures import ETCD_UNIT, FAILURE, MSG, UNIT, Signature, messages
from .failures import failure, follow_address
from .rule import DOWN_SYMPTOMS, rule

_USAGE = r"^ .{0,400}? [uU]sage .{0,100}? etcd"


def _setting(literal: str, before: str = FAILURE, after: str = "", line_has: str = "") -> Signature:
    return Signature("bad_setting", literal, before, after, line_has)


@rule(
    Signature("bad_address", "expected IP in URL for binding", after=r"\( \w+ ://"),
    Signature(
        "bad_address",
        "not a member of the etcd cluster",
        after=r"\. Found \[ .* \] , expect:",
    ),
    Signature("bad_address", "error validating peerURLs", after=r"\{ ClusterID: | \w+ = https?://"),
    Signature("bad_address", "error validating peerURLs", before=FAILURE),
    Signature("bad_address", "error validating peerURLs", after=r".* : member count is unequal", alone=True),
    Signature("bad_address", "cannot fetch cluster info from peer urls", after=": could not retrieve"),
    Signature("bad_address", "but missing from --initial-", before=r"has .* :// .*", after=r"[a-z-]+ ="),
    Signature("bad_address", "--initial-cluster must include", after=r"[\w.-]{1,253} = \w+ ://"),
    Signature("bad_address", "forgot to set --initial-", before=MSG, after="cluster | advertise-peer-urls"),
    Signature("bad_address", "cannot bind both --listen-", before=FAILURE),
    Signature("bad_address", "to match --initial-cluster", before=r"failed to resolve .*", after="="),
    Signature("bad_path", "cannot access data directory", before=FAILURE, after=":", line_lacks="no space | too many"),
    # etcd makes its WAL directory by replacing it, which a mount point does not allow.
    Signature(
        "bad_path",
        "device or resource busy",
        before=r"(?: unlinkat | remove | rename ) [^:,]{1,200} :",
        line_has="create WAL | create wal error | rename the temporary WAL",
    ),
    Signature(
        "bad_path", "Main process exited", before=rf"{ETCD_UNIT} \.service:", after=r", code=exited, status=2\d\d/"
    ),
    Signature("bad_path", "Failed to load environment files", before=rf"{UNIT} \.service:", after=":"),
    # The start scripts of etcd's images.
    Signature(
        "bad_path", "cannot create directory", before="mkdir:", after=r"[^:]{0,100} /etcd [^:]{0,100} : (?! No space )"
    ),
    _setting("failed to verify flags"),
    *messages("bad_setting", "advertise client URLs are not set", "failed to bootstrap; discovery token was already"),
    *messages(
        "bad_setting", "Refusing to run etcd on unsupported", "problem loading JWT options", "unknown token type"
    ),
    *messages("bad_path", "failed to find peer cert files", "failed to find client cert files"),
    Signature("bad_address", "unmatched member while checking PeerURLs", before=":"),
    _setting("error verifying flags", after=","),
    _setting("conflicting environment variable", after=r"(?:ETCD_\w+)? is shadowed", before=MSG),
    _setting("find local name", before="couldnt", after=r".{1,253}? in the initial cluster configuration"),
    _setting("error setting up initial cluster", after=":"),
    _setting("has duplicate url", before=r"(?:initial|discovery) cluster .*=.*"),
    _setting("initial cluster unset and no discovery"),
    _setting("discovery URL should not be set when joining"),
    _setting("error parsing CompactionRetention", after=":"),
    _setting("KeyFile and CertFile", before="(?: : | error: )", after="are not presented | must both be present"),
    _setting("must be provided for ", before=r"--key-file\)", after="client url | metrics secure url"),
    _setting(
        "ETCD_UNSUPPORTED_ARCH",
        before=r"unsupported (?:architecture since | platform without)",
        after="is not set | =",
        line_has=BY_ETCD,
    ),
    _setting("member and proxy directories exist", before=r"invalid datadir [;.] [bB]oth"),
    _setting("duplicate node name found", before="etcd cluster join failed:"),
    _setting("flag provided but not defined", before="", after=": -", line_has=JOURNAL),
    Signature("bad_setting", "flag provided but not defined", after=": -", below=_USAGE),
    _setting("invalid value", before="", after=r".{0,200}? for (?: flag - | ETCD_[A-Z_]+ : )", line_has=BY_ETCD),
    Signature("bad_setting", "invalid value", after=r".{0,200}? for flag -", below=_USAGE),
    explains=DOWN_SYMPTOMS,
)
def bad_config(case: Case) -> Finding | None:
    events = case.of("bad_address", "bad_path", "bad_setting", "bad_token", "join_refused")
    # A name that resolves late only delays the start.
    events = events or case.standing(case.of("unresolved"))
    if case.seen.misaddressed and not any(finding.id == "bad_restore" for finding in case.findings):
        return _misaddressed(case, events)
    last = (case.standing(events) or events)[-1:]
    what, step = _BY_KIND[last[0].kind if last else "bad_setting"]
    steps = [
        step,
        (
            "Correct the unit, the manifest or the file that it names, start etcd, and check.",
            case.run.playbook("status"),
        ),
    ]
    return failure(case, events, f"cannot start or join: {what}.", steps)


def _misaddressed(case: Case, events: list[Event]) -> Finding:
    moved = case.seen.misaddressed
    names = [one["member"] for one in moved]
    is_down = set(names) - {member.name for member in case.answering}
    return Finding(
        CRITICAL if is_down else WARNING,
        f"{moved[0]['problem']}.",
        [*(evidence(one["problem"], Place(), one["member"]) for one in moved), *quote(events[-1:])],
        remedy(follow_address(case, moved[0])),
        events=events,
        members=case.ids(names),
    )


_BY_KIND = {
    "bad_address": (
        "an address in its settings is wrong, or is in use",
        ("Compare its URLs with the addresses and open ports of its host.", "ip -brief address; ss -ltnp"),
    ),
    "unresolved": ("a name in its settings does not resolve", ("Look the name up on its host.", "getent hosts NAME")),
    "join_refused": (
        "the cluster already lists a member with its address",
        ("If that is an earlier attempt of this host, remove it before the next.", "etcdctl member list -w table"),
    ),
    "bad_token": (
        "the token or the files of its server do not fit what its datastore holds",
        ("Start the server with the token that the cluster was made with. It is in server/token on the others.", ""),
    ),
    "bad_path": (
        "it cannot use a file or a directory",
        ("Check the owner, mode and label of the path in the evidence.", "ls -ldZ /var/lib/etcd"),
    ),
    "bad_setting": (
        "it refuses one of its settings",
        ("See the settings that it gets.", "systemctl cat etcd || cat /etc/kubernetes/manifests/etcd.yaml"),
    ),
}
