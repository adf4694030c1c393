---
# The least access for the status, defrag, diagnose and remediate playbooks and a lease audit, with only a kubeconfig
# on kubeadm. docs/permissions.md says what each rule is for, and what tuning and OpenShift need besides.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: remedy-etcd, namespace: kube-system}

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: remedy-etcd, namespace: kube-system}
    rules:
      - {apiGroups: [""], resources: [pods/exec, pods/portforward], verbs: [get, create]}
      - {apiGroups: [""], resources: [pods/log], verbs: [get]}
      - {apiGroups: [""], resources: [events], verbs: [list]}

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: remedy-etcd, namespace: kube-system}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: remedy-etcd}
    subjects: [{kind: ServiceAccount, name: remedy-etcd, namespace: kube-system}]

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: remedy-etcd}
    rules:
      - {apiGroups: [""], resources: [pods], verbs: [list]}
      - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
      - {apiGroups: [apps], resources: [replicasets, deployments, statefulsets, daemonsets], verbs: [get]}

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: remedy-etcd}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: remedy-etcd}
    subjects: [{kind: ServiceAccount, name: remedy-etcd, namespace: kube-system}]
