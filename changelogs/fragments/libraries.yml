---
breaking_changes:
  - diagnose - needs the Python library ``webencodings`` on the controller, and ``prometheus-client`` for a live cluster.
    Install ``requirements.txt`` again.
  - timing - needs the Python library ``prometheus-client`` on the controller.
