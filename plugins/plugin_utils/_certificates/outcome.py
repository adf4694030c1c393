"""The summary of the certificates role."""

from __future__ import annotations

from collections.abc import Mapping

from .._base.tables import table
from .._model.outcome import APPLY_THE_PLAN, DONE, PLAN, ClusterRun, Outcome, Result
from .model import CA, WARNING_DAYS, expiry_in_words, title_of

LISTING = "listing"
_ROTATE_CA = "A CA is not rotated from here. Plan that with the guide of the tool that installed the cluster."
_RENEW_THE_REST = (
    "kube-apiserver's own certificate {}, and was left alone. On each control-plane node, run "
    "`kubeadm certs renew all` and restart the control plane's pods."
)


def outcome(run: ClusterRun) -> Outcome:
    listings = _latest(run)
    found = [(host, one) for host, listing in listings.items() for one in _worth_a_row(listing["certificates"])]
    if not found:
        return Outcome(verdict="" if run.failed else "This etcd uses no certificates.")
    unknown = [f"{host}: {line}." for host, listing in listings.items() for line in listing["unknown"]]
    problems = [f"{host}: The {_title(one)} {problem}." for host, one in found for problem in one["problems"]]
    host, nearest = min(found, key=lambda pair: pair[1]["not_after"])
    work = dict(sorted(run.by_host(PLAN if run.check_mode else DONE).items()))
    verdict = [
        _work_done(run, work),
        f"First to expire: the {_title(nearest)} on {host}, which {expiry_in_words(nearest['days_left'])}.",
        "Some have other problems." if problems else "",
        "Not all could be read." if unknown else "",
    ]
    rows = [[host, one["role"], one["not_after"][:10], int(one["days_left"]), one["path"]] for host, one in found]
    kept = [f"{host} keeps the old files in {one['old_files']}." for host, one in work.items() if one.get("old_files")]
    due = [f"Due on {host}: {', '.join(one['renewed'])}." for host, one in work.items() if one.get("renewed")]
    return Outcome(
        verdict=" ".join(filter(None, verdict)),
        table=table(["HOST", "ROLE", "EXPIRES", "DAYS", "PATH"], rows),
        done=[*problems, *unknown, *(due if run.check_mode else kept)],
        next_steps=_next_steps(run, work, listings),
        needs_attention=bool(unknown) or any(listing["needs_attention"] for listing in listings.values()),
        certificate_days=[one["days_left"] for _host, one in found],
    )


def _latest(run: ClusterRun) -> dict[str, Result]:
    return {host: look for host, look in sorted(run.by_host(LISTING).items()) if "certificates" in look}


def _worth_a_row(certificates: list[Result]) -> list[Result]:
    """A port that serves what its file holds adds nothing."""
    on_disk = {one["sha256"] for one in certificates if not one["served"]}
    return [one for one in certificates if not one["served"] or one["problems"] or one["sha256"] not in on_disk]


def _work_done(run: ClusterRun, work: Mapping[str, Result]) -> str:
    renewed = [host for host, result in work.items() if result.get("renewed")]
    count = sum(len(work[host]["renewed"]) for host in renewed)
    restarted = [host for host, result in work.items() if result.get("restarted")]
    renew, restart = ("Would renew", "Would restart") if run.check_mode else ("Renewed", "Restarted")
    sentences = [f"{renew} {count} certificate{'s' * (count > 1)} on {', '.join(renewed)}."] if renewed else []
    sentences += [f"{restart} etcd on {', '.join(restarted)}."] if restarted else []
    if run.failed or not run.variables["renew"]:
        return " ".join(sentences)
    if not sentences:
        return f"Nothing to renew within {run.variables['renew_within']}."
    return " ".join([*sentences, *([] if run.check_mode else ["etcd is up with the new ones."])])


def _next_steps(run: ClusterRun, work: Mapping[str, Result], listings: Mapping[str, Result]) -> list[str]:
    due = [
        (listing, one)
        for listing in listings.values()
        for one in listing["certificates"]
        if one["days_left"] <= WARNING_DAYS or one["problems"]
    ]
    steps = [_ROTATE_CA for _listing, one in due if one["role"] == CA and one["days_left"] <= WARNING_DAYS]
    steps += [_RENEW_THE_REST.format(result["also_due"]) for result in work.values() if result.get("also_due")][:1]
    if not run.variables["renew"]:
        steps += [listing["renewal"] for listing, one in due if one["role"] != CA and one["days_left"] <= WARNING_DAYS]
    elif not run.failed and not any(result["changed"] for result in work.values()):
        steps += [
            "To renew sooner, set remedy_renew_within=400d." if listing["renewable"] else listing["renewal"]
            for listing in listings.values()
        ]
    elif run.check_mode and not run.failed:
        steps.insert(0, APPLY_THE_PLAN)
    return list(dict.fromkeys(steps))


def _title(certificate: Result) -> str:
    return title_of(certificate["role"], certificate["path"], certificate["served"])
