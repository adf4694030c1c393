#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: timing
short_description: Show or set etcd's heartbeat interval and election timeout
version_added: 1.0.0
author:
  - The remedy.etcd maintainers (!UNKNOWN)
extends_documentation_fragment:
  - remedy.etcd._connection
  - remedy.etcd._connection.attributes
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
  idempotent:
    support: full
description:
  - Reports the timing of the task host's member, and suggests one from the round trips that the members measured.
  - Given a profile or values, it writes them where that member's settings are and restarts it, behind the same gate
    and lock as a drain. A member that does not come back, take a write and stay up gets its old settings again.
  - It changes one member. The C(remedy.etcd.timing) role rolls through all of them, the leader last.
  - On OpenShift, with O(kubeconfig), it sets C(controlPlaneHardwareSpeed) and follows the operator's rollout.
requirements:
  - prometheus-client on the controller
options:
  profile:
    description: V(standard) is 100 and 1000 ms, etcd's defaults. V(slower) is 500 and 2500 ms.
    type: str
    choices: [standard, slower]
  heartbeat_interval:
    description: Like V(250ms). A bare number from 10 up is in milliseconds, as in etcd's own flag.
    type: str
  election_timeout:
    description:
      - Like V(2500ms) or V(5s). A bare number above 50 is in milliseconds.
      - It must be at least 5 heartbeats, and at most 50 s.
    type: str
  allow_downtime:
    description: Consent to work on a cluster of one or two voters, which is unavailable meanwhile.
    type: bool
    default: false
  settle:
    description: For how long the member must stay up once it is back, while no other is disturbed. At least 10 s.
    type: str
    default: 0s
    version_added: 1.1.0
  wait_timeout:
    description: The bound on each wait. On OpenShift, that is for each node.
    type: str
    default: 10m
"""

EXAMPLES = r"""
- name: See the timing, and what the network calls for
  remedy.etcd.timing:
  become: true
  register: timing

- name: Give each member more patience
  remedy.etcd.timing:
    heartbeat_interval: 250ms
    election_timeout: 2500ms
  become: true
  throttle: 1

- name: Do the like on OpenShift
  remedy.etcd.timing:
    kubeconfig: ~/.kube/production
    profile: slower
  delegate_to: localhost
  run_once: true
"""

RETURN = r"""
member:
  description: The member's name. Null on OpenShift, or if the task sees no single member's settings.
  type: str
  returned: success
before:
  description: C(heartbeat_interval) and C(election_timeout) in seconds, each null if it cannot be seen.
  type: dict
  returned: success
after:
  description: The same as they now stand. In check mode, as they would.
  type: dict
  returned: success
round_trip:
  description: The mean round trip, in seconds, of the slowest link between members. Null if none was measured.
  type: float
  returned: success
suggested:
  description: The timing that suits that round trip, in the form of RV(before), or null.
  type: dict
  returned: success
downtime_seconds:
  description: How long the member was stopped.
  type: float
  returned: when it was restarted
"""
