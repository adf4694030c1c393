"""Runs on a lab host: starts or settles a job, and kills it just before a chosen act."""

import json
import os
import signal
import sys

from module_utils._errors import RemedyError, ReplyLostError
from module_utils._jobs import journal, runner

ACTS = ("os.rename", "os.rmdir", "os.remove", "subprocess.Popen")


def kill_at(moment):
    acts, counting = 0, False

    def save(record, save=journal.save):
        nonlocal counting
        save(record)
        counting = record["step"] not in ("prepare", "stop")
        if moment == f"{record['step']}:{record['notes'].get('current')}":
            os.kill(os.getpid(), signal.SIGKILL)

    def count(event, arguments):
        nonlocal acts
        if counting and event in ACTS and "show" not in str(arguments):
            if event == "os.remove" and not os.path.lexists(arguments[0]):
                return
            acts += 1
            if acts == moment:
                os.kill(os.getpid(), signal.SIGKILL)

    journal.save = save
    sys.addaudithook(count)


request = json.loads(sys.argv[1])
kill_at(request.pop("killed_at"))
try:
    print(
        json.dumps(
            runner.restart(**request, turn={"peers": {}, "lock": None})
            if "job" in request
            else runner.recover_job(**request)
        )
    )
except ReplyLostError:
    print(json.dumps({"killed": True}))
except RemedyError as error:
    print(json.dumps({"refused": str(error)}))
