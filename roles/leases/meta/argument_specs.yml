---
argument_specs:
  main:
    short_description: Audit leader-election leases, and tune them on request
    description:
      - It needs the Kubernetes API, and never talks to etcd.
    options:
      remedy_leases_stall:
        description: The API stall that the audit judges each lease against.
        type: str
        default: 30s
      remedy_leases_namespaces:
        description: The namespaces whose leases to audit. By default, all.
        type: list
        elements: str
        default: []
      remedy_leases_apply:
        description: Tune the hosts' static pods, one node at a time, and then the workloads.
        type: bool
        default: false
      remedy_leases_profile:
        description: The timings to apply. V(resilient), unless O(remedy_leases_tolerate) is given.
        type: str
        choices: [default, resilient, single_node]
      remedy_leases_tolerate:
        description: The API outage to survive, in place of a profile.
        type: str
      remedy_leases_workloads:
        description:
          - The live workloads to tune. By default, those that hold a lease, run a recognised program, and have no
            operator, Helm release or GitOps source that would undo the edit.
        type: list
        elements: dict
        options:
          kind:
            description: The workload's kind.
            type: str
            required: true
            choices: [Deployment, StatefulSet, DaemonSet]
          namespace:
            description: Its namespace.
            type: str
            required: true
          name:
            description: Its name.
            type: str
            required: true
          container:
            description: The container to edit.
            type: str
          flags:
            description: The flags' names for a program that is not recognised, as in M(remedy.etcd.leader_election).
            type: dict
      remedy_kubeconfig:
        description: Path of a kubeconfig on the controller. By default each node's own, or else kubectl's default.
        type: str
      remedy_context:
        description: The context to use from it.
        type: str
      remedy_cluster:
        description: A name for the host's cluster, to head the summary.
        type: str
      remedy_wait_timeout:
        description: How long each component may take to come back.
        type: str
