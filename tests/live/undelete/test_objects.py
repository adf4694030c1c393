"""What comes back, and in what state."""

import base64
import json
import stat
import uuid

import pytest

from tests.lab import deletions
from tests.lab.deletions import actions, as_list, config_map, custom, essence, secret
from tests.lab.hosts.disasters import commands_in, summary
from tests.lab.waiting import wait_for
from tests.lab.workloads import pod, resource
from tests.live.leaks import Secrets

pytestmark = pytest.mark.xdist_group("undelete")

CONTAINER = {"name": "main", "image": "registry.example/shop:1"}


def owned_by(owner, **more):
    reference = {field: owner[field] for field in ("apiVersion", "kind")} | more
    return {"ownerReferences": [reference | {field: owner["metadata"][field] for field in ("name", "uid")}]}


def claim(namespace, name, volume):
    return resource("PersistentVolumeClaim", namespace, name, spec=deletions.claim_spec(volume))


def await_bound(k8s, namespace):
    k8s.kubectl(
        "wait", f"--namespace={namespace}", "--for=jsonpath={.status.phase}=Bound", "pvc", "--all", "--timeout=60s"
    )


def new_shop(k8s, password):
    """Returns its name, and what is in it once its controllers have done their work."""
    name = f"shop-{uuid.uuid4().hex[:6]}"
    k8s.create(*deletions.shop(name, password))
    wait_for(lambda: k8s.get(name, "pvc")["items"], "the claim", interval=0.3)
    await_bound(k8s, name)
    return name


def contents(k8s, namespace):
    return essence(json.dumps(k8s.get(namespace, deletions.KINDS)))


def test_a_namespace_is_listed_planned_brought_back_and_then_left_alone(k8s):
    marked = Secrets()
    shop = new_shop(k8s, marked.new("password"))
    pull = '{"imagePullSecrets": [{"name": "registry"}]}'
    k8s.kubectl("patch", f"--namespace={shop}", "serviceaccount/default", f"--patch={pull}")
    job = resource(
        "Job", shop, "import", spec={"template": {"spec": {"containers": [CONTAINER], "restartPolicy": "Never"}}}
    )
    k8s.create(job | {"apiVersion": "batch/v1"}, pod(shop, "debug", CONTAINER))
    k8s.delete(shop, "configmap/prices")
    before = contents(k8s, shop)
    k8s.delete(shop, "namespace", shop)

    listing = k8s.undelete(verbosity=4).succeeded()
    assert f"namespaces/{shop}, deleted at about 20" in summary(listing)
    assert "13 of 13 objects can come back" in summary(listing)
    commands = commands_in(listing["Summary"]["msg"])
    (command,) = (one for one in commands if one.endswith(f"=namespaces/{shop}"))
    assert any(one.endswith(f"=configmaps/{shop}/prices") for one in commands)
    plan = k8s.as_typed(f"{command} --check").succeeded()
    assert (listing.changed, plan.changed, k8s.get(shop, "secrets")["items"]) == (False, True, [])
    for consequence in (
        f"jobs/{shop}/import runs again",
        "tokens that were issued for it stay invalid",
        "binds to its volume",
    ):
        assert consequence in summary(plan)

    done = k8s.as_typed(f"{command} -vvvv").succeeded()
    assert "Brought back 14 objects, in the version that was deleted." in summary(done)
    assert contents(k8s, shop) == before
    assert k8s.get(shop, "pvc/data-db-0")["status"]["phase"] == "Bound"
    wait_for(lambda: len(k8s.get(shop, "pods")["items"]) == 4, "the pods of the three workloads, and the bare one")

    k8s.delete(shop, "configmap/settings")
    repeat = k8s.as_typed(command).succeeded()
    assert not repeat.changed
    assert f"configmaps/{shop}/settings was deleted again since" in summary(repeat)
    marked["key"] = json.loads(k8s.keys.read_text())["resources"][0]["providers"][0]["aescbc"]["keys"][0]["secret"]
    assert [marked.found_in(run.output + str(run.results)) for run in (listing, plan, done)] == [[]] * 3
    assert marked.found_under(k8s.member.data_dir) == {}


def test_manifests_are_private_create_nothing_and_are_taken_by_kubectl(k8s, tmp_path):
    shop, dest = new_shop(k8s, "password"), tmp_path / "the shop"
    k8s.create(pod(shop, "debug", CONTAINER, serviceAccountName="web"))
    before = contents(k8s, shop)
    k8s.delete(shop, "namespace", shop)
    arguments = [f"ns/{shop}"], {"undelete_dest": dest}

    assert k8s.undelete(*arguments, check=True).succeeded().changed
    assert not dest.exists()
    written = k8s.undelete(*arguments).succeeded()
    assert {stat.S_IMODE(path.stat().st_mode) for path in dest.iterdir()} == {0o600}
    assert shop not in k8s.kubectl("get", "namespaces")
    assert not k8s.undelete(*arguments).succeeded().changed

    k8s.as_typed(written["Summary"]["msg"][-1].removeprefix("Next: ")).succeeded()
    await_bound(k8s, shop)
    wait_for(lambda: contents(k8s, shop).keys() == before.keys(), "the controllers")
    assert contents(k8s, shop) == before
    assert k8s.get(shop, "pod/debug")["spec"]["serviceAccountName"] == "web"

    (edited := next(dest.glob("*secrets*"))).write_text("mine")
    refused = k8s.undelete(*arguments)
    assert (refused.rc, refused.changed, edited.read_text()) == (2, False, "mine")
    assert "Give a new or an empty folder" in summary(refused)


def test_a_crd_brings_back_its_objects_and_what_they_owned(k8s):
    k8s.define("Gadget")
    name = f"gadgets.{deletions.GROUP}"
    definition = k8s.get("default", f"crd/{name}")["spec"]
    shop = k8s.namespace(*(lambda ns, one=one: custom(ns, one, "Gadget", size=1) for one in ("kept", "dropped")))
    k8s.create(secret(shop, "made", "generated", owned_by(k8s.get(shop, "gadget/kept"), controller=True)))
    k8s.delete(shop, "gadget/dropped")
    k8s.delete(shop, "secret/made")
    k8s.delete(shop, "crd", name)

    run = k8s.undelete([f"crd/{name}", f"secrets/{shop}/*"]).succeeded()

    created = [f"customresourcedefinitions/{name}", f"secrets/{shop}/made", f"{name}/{shop}/kept"]
    assert list(actions(run.of("undelete")[0]).items()) == [(one, "created") for one in created]
    assert k8s.get(shop, f"crd/{name}")["spec"] == definition
    made = k8s.get(shop, "secret/made")["metadata"]
    assert made["ownerReferences"] == owned_by(k8s.get(shop, "gadget/kept"), controller=True)["ownerReferences"]
    assert "labels" not in made


def test_an_owner_brings_back_its_dependents_and_server_side_apply_goes_on(k8s):
    shop = k8s.namespace()
    apply = ("apply", "--server-side", "--field-manager=gitops", "--filename=-")
    k8s.kubectl(*apply, stdin=config_map(shop, "owner", size="1"))
    k8s.create(secret(shop, "dependent", "x", owned_by(k8s.get(shop, "configmap/owner"))))
    k8s.delete(shop, "configmap/owner")
    k8s.await_gone(shop, "secret/dependent")

    k8s.undelete([f"cm/{shop}/owner"]).succeeded()

    (owner,) = k8s.get(shop, "secret/dependent")["metadata"]["ownerReferences"]
    assert owner["uid"] == k8s.get(shop, "configmap/owner")["metadata"]["uid"]
    k8s.kubectl(*apply, stdin=config_map(shop, "owner", size="2"))


def test_a_refusal_stops_nothing_else_and_nothing_is_overwritten(k8s):
    marked = Secrets()
    service = {"type": "NodePort", "ports": [{"port": 80}]}
    shop = k8s.namespace(
        lambda ns: secret(ns, "forbidden", marked.new("password")),
        lambda ns: config_map(ns, "replaced", version="old"),
        lambda ns: resource("Service", ns, "web", spec=service),
    )
    addresses = k8s.get(shop, "service/web")["spec"]
    k8s.delete(shop, "secret/forbidden", "configmap/replaced", "service/web")
    k8s.create(config_map(shop, "replaced", version="new"), resource("Service", shop, "usurper", spec=addresses))
    rules = {
        "resourceRules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["secrets"]}
        ]
    }
    telling = {
        "expression": "object.metadata.name != 'forbidden'",
        "messageExpression": "'not ' + string(object.data.value)",
    }
    policy = [
        resource("ValidatingAdmissionPolicy", None, shop, spec={"matchConstraints": rules, "validations": [telling]}),
        resource(
            "ValidatingAdmissionPolicyBinding", None, shop, spec={"policyName": shop, "validationActions": ["Deny"]}
        ),
    ]
    policy = as_list(one | {"apiVersion": "admissionregistration.k8s.io/v1"} for one in policy)
    k8s.kubectl("create", "--filename=-", stdin=policy)

    def is_enforced():
        return (
            k8s.plane.request("POST", f"/api/v1/namespaces/{shop}/secrets?dryRun=All", secret(shop, "forbidden", "x"))[
                0
            ]
            != 201
        )

    wait_for(is_enforced, "the policy")
    plan = k8s.undelete([f"*/{shop}/*"], check=True).succeeded()
    run = k8s.undelete([f"*/{shop}/*"])

    assert (run.rc, run.changed) == (2, True)
    assert f"FAILED: secrets/{shop}/forbidden was refused (HTTP 422)" in summary(run)
    assert "denied request: not ***" in summary(run)
    assert marked.found_in(run.output + str(run.results)) == []
    for told in map(summary, (plan, run)):
        assert f"gets a new cluster IP, since another Service has {addresses['clusterIP']}" in told
        assert f"gets a new node port, since another Service has {addresses['ports'][0]['nodePort']}" in told
    assert k8s.get(shop, "service/web")["spec"]["ports"][0]["nodePort"] != addresses["ports"][0]["nodePort"]
    assert k8s.get(shop, "configmap/replaced")["data"] == {"version": "new"}
    k8s.kubectl("delete", "--filename=-", stdin=policy)
    wait_for(lambda: not is_enforced(), "the policy to end")
    assert "Brought back 1 object," in summary(k8s.undelete([f"*/{shop}/*"]).succeeded())

    repeat = k8s.undelete([f"*/{shop}/*"]).succeeded()
    written = k8s.as_typed(repeat["Summary"]["msg"][-1].partition("deleted copies: ")[2]).succeeded()
    assert (
        "-  version: new\n+  version: old" in k8s.as_typed(written["Summary"]["msg"][-1].removeprefix("Next: ")).output
    )


def test_a_claim_gets_back_a_retained_volume_and_is_told_of_one_that_is_gone(k8s):
    shop = k8s.namespace(
        lambda ns: deletions.volume(f"{ns}-kept"),
        lambda ns: deletions.volume(f"{ns}-erased", "Delete"),
        *(lambda ns, one=one: claim(ns, one, f"{ns}-{one}") for one in ("kept", "erased")),
    )
    await_bound(k8s, shop)
    k8s.delete(shop, "pvc", "--all")
    # No provisioner runs here.
    k8s.delete(shop, "pv", f"{shop}-kept", f"{shop}-erased")

    run = k8s.undelete([f"pvc/{shop}/*"]).succeeded()

    assert f"erased comes back EMPTY: its volume {shop}-erased had the policy Delete" in summary(run)
    assert k8s.get(shop, "pvc/kept")["status"]["phase"] == "Bound"
    assert "volumeName" not in k8s.get(shop, "pvc/erased")["spec"]


@pytest.mark.long
def test_a_token_is_issued_anew(k8s):
    token = {"annotations": {"kubernetes.io/service-account.name": "robot"}}
    shop = k8s.namespace(
        lambda ns: resource("ServiceAccount", ns, "robot"),
        lambda ns: resource("Secret", ns, "token", token, type="kubernetes.io/service-account-token"),
    )

    def issued():
        return base64.b64decode(k8s.get(shop, "secret/token").get("data", {}).get("token", "")).decode()

    old = wait_for(issued, "a token")
    k8s.delete(shop, "namespace", shop)
    assert "gets a new token. The old one stays invalid" in summary(k8s.undelete([f"namespaces/{shop}"]).succeeded())
    assert wait_for(issued, "a token") != old


def test_a_namespace_that_is_stuck_terminating_is_refused_until_it_has_gone(k8s):
    shop = k8s.namespace(
        lambda ns: secret(ns, "database", "x"), lambda ns: config_map(ns, "held", {"finalizers": ["example.com/hold"]})
    )
    k8s.delete(shop, "namespace", shop, "--wait=false")
    k8s.await_gone(shop, "secret/database")
    assert f"namespaces/{shop}, deleted at about" in (listing := summary(k8s.undelete().succeeded()))
    assert f"STILL TERMINATING: namespaces/{shop}" in listing

    refused = k8s.undelete([f"namespaces/{shop}"], {"wait_timeout": "2s"})
    assert (refused.rc, refused.changed) == (2, False)
    assert "is still terminating" in summary(refused)
    assert "example.com/hold" in summary(refused)

    waiting = k8s.undelete([f"namespaces/{shop}"], background=True)
    waiting.wait_until("is still terminating")
    k8s.kubectl(
        "patch", f"--namespace={shop}", "configmap/held", "--type=merge", '--patch={"metadata":{"finalizers":null}}'
    )
    waiting.succeeded()
    assert k8s.get(shop, "configmap/held")["metadata"]["finalizers"] == ["example.com/hold"]
    assert k8s.get(shop, "secret/database")["data"]


def test_a_claim_that_is_still_terminating_has_its_data_saved_first(k8s):
    held = {"metadata": {"finalizers": ["example.com/hold"]}}
    shop = k8s.namespace(lambda ns: deletions.volume(ns, "Delete"), lambda ns: claim(ns, "data", ns))
    await_bound(k8s, shop)
    k8s.kubectl("patch", f"--namespace={shop}", "pvc/data", f"--patch={json.dumps(held)}")
    k8s.delete(shop, "pvc/data", "--wait=false")
    assert f"STILL TERMINATING: persistentvolumeclaims/{shop}/data" in summary(k8s.undelete().succeeded())

    refused = k8s.undelete([f"pvc/{shop}/data"])
    assert (refused.rc, refused.changed) == (2, False)
    assert f"the data in {shop} is about to be erased" in summary(refused)
    k8s.as_typed(refused["Summary"]["msg"][-1].partition("run this again: ")[2]).succeeded()
    k8s.kubectl("patch", f"--namespace={shop}", "pvc/data", "--type=merge", '--patch={"metadata":{"finalizers":null}}')

    assert f"binds to its volume {shop} again, which was kept" in summary(
        k8s.undelete([f"pvc/{shop}/data"]).succeeded()
    )
    assert k8s.get(shop, "pvc/data")["status"]["phase"] == "Bound"


def test_one_act_is_one_entry_whose_command_brings_back_all_of_it(k8s):
    endpoints = [{"addresses": [{"ip": "192.0.2.1"}], "ports": [{"port": 80}]}]
    shop = k8s.namespace(
        *(lambda ns, name=name: config_map(ns, name) for name in "abc"),
        lambda ns: resource("Endpoints", ns, "outside", subsets=endpoints),
        lambda ns: pod(ns, "debug", CONTAINER),
    )
    k8s.delete(shop, "pod/debug")
    assert f"if you name them: pods/{shop}/debug" in summary(k8s.undelete().succeeded())
    k8s.delete(shop, "configmap/a", "configmap/b", "configmap/c", "endpoints/outside")

    listing = k8s.undelete().succeeded()
    (command,) = (one for one in commands_in(listing["Summary"]["msg"]) if shop in one)
    assert "remedy_undelete_since" in command
    assert "Brought back 5 objects" in summary(k8s.as_typed(command).succeeded())
