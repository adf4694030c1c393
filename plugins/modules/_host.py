#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _host
short_description: Private, looks at a host and restarts its member
extends_documentation_fragment: remedy.etcd._agent
"""

EXAMPLES = r"""
- name: Use a public module, which calls this one
  remedy.etcd.member_info:
"""

RETURN = r"""
reply:
  description: The call's value or error, as JSON.
  type: str
  returned: success
"""

from ..module_utils._agent import serve_functions
from ..module_utils._host.calls import free_spaces, read_files, unit_files
from ..module_utils._host.survey import survey
from ..module_utils._jobs.runner import check_job, is_restarting, recover_job, restart, was_killed
from ..module_utils._storage.benchmark import benchmark
from ..module_utils._storage.calls import describe_storage, give_up_job, hold_member, mend_units, plan_move, read_fence


def main() -> None:
    serve_functions(
        survey,
        free_spaces,
        read_files,
        unit_files,
        check_job,
        restart,
        was_killed,
        is_restarting,
        recover_job,
        benchmark,
        describe_storage,
        plan_move,
        mend_units,
        give_up_job,
        hold_member,
        read_fence,
    )


if __name__ == "__main__":
    main()
