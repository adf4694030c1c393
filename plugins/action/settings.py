"""The `settings` module."""

from __future__ import annotations

from ..modules.settings import DOCUMENTATION
from ..plugin_utils._action import EtcdAction
from ..plugin_utils._defrag.nospace import disarm_and_prove
from ..plugin_utils._members.settings import Values
from ..plugin_utils._model.installation import Installation
from ..plugin_utils._settings.values import parse_settings
from ..plugin_utils._settings.workflow import run_settings
from ..plugin_utils._timing import policy as timing


class ActionModule(EtcdAction):
    documentation = DOCUMENTATION

    def perform(self) -> None:
        values, pace = parse_settings(self.options["settings"]), self.pace()
        options = timing.TimingOptions.parse(None, *map(values.get, timing.FLAGS))
        for flag, milliseconds in zip(
            timing.FLAGS, (options.heartbeat, options.election) if options else (), strict=False
        ):
            values.update({} if milliseconds is None else {flag: str(milliseconds)})
        disarm = disarm_and_prove if self.options["disarm"] else None
        run_settings(self.etcd, self.kube, self.node, values, pace, _check_timing, disarm)


def _check_timing(installation: Installation, values: Values) -> None:
    """The heartbeat and the election timeout keep the rules of the timing module."""
    defaults, current = timing.PROFILES["standard"].as_flags(), timing.timing_of(installation)
    if current and values.keys() & defaults.keys():
        wanted = (values.get(flag, text) or defaults[flag] for flag, text in current.as_flags().items())
        target = timing.Timing(*map(int, wanted))
        target.validate()
        timing.require_safe_step(current, target)
