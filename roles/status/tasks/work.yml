---
- name: Require a healthy cluster
  ansible.builtin.fail:
    msg: "The cluster is not healthy: {{ _remedy_located.problems | join('; ') }}."
  when: remedy_status_require_healthy | bool and _remedy_coordinates and not _remedy_located.healthy
