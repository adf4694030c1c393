---
argument_specs:
  main:
    short_description: The variables that every role of the collection takes
    description:
      - The other roles run through this one. Its variables are public; its task files are not.
    options:
      remedy_endpoints:
        description: Client URLs, as a list or separated by commas. Without them, the host's own etcd is found.
        type: list
        elements: str
      remedy_ca_cert:
        description: Path of etcd's CA on the host.
        type: str
      remedy_client_cert:
        description: Path of the client certificate on the host.
        type: str
      remedy_client_key:
        description: Path of its key on the host.
        type: str
      remedy_validate_certs:
        description: Whether to verify etcd's certificates.
        type: bool
      remedy_username:
        description: The etcd user.
        type: str
      remedy_password:
        description: That user's password.
        type: str
        no_log: true
      remedy_timeout:
        description: How long one ordinary request may take.
        type: str
      remedy_kubeconfig:
        description: Path of a kubeconfig on the controller.
        type: str
      remedy_context:
        description: The context to use from it.
        type: str
      remedy_route:
        description: How to talk to etcd.
        type: str
        choices: [auto, gateway, etcdctl, pod]
      remedy_cluster:
        description: A name for the host's cluster. It heads the summary, and tells clones apart.
        type: str
      remedy_metrics_dir:
        description: A folder on the controller, in which each run updates its cluster's Prometheus textfile.
        type: str
      remedy_wait_timeout:
        description: The bound on each wait.
        type: str
        default: 10m
      remedy_settle:
        description:
          - The pause between members, by default 30 s. A defrag's is by default scaled to the stall that it caused.
          - For settings and timing, how long each member must stay up. The first is watched for at least 10 s.
        type: str
      remedy_allow_downtime:
        description: Consent to work on a cluster of one or two voters.
        type: bool
        default: false
      remedy_snapshot:
        description: Whether to take a snapshot before the first change.
        type: bool
        default: true
      remedy_snapshot_dest:
        description: A folder on the host, by default C(~/etcd-snapshots/<host>/), or a file that ends in C(.db).
        type: str
      remedy_snapshot_keep:
        description: How many snapshots of the cluster to keep in that folder.
        type: int
        default: 3
