---
- name: List the leases that a 20 s stall would cost
  remedy.etcd.lease_info:
    kubeconfig: "{{ kubeconfig }}"
    stall: 20s
  register: result

- name: Expect the controller's, and not the apiserver's identity
  ansible.builtin.assert:
    that:
      - result is not changed
      - result.leases | map(attribute='name') | list == ['kube-scheduler']
      - result.leases[0].at_risk
