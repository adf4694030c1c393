---
bugfixes:
  - diagnose - where a member had restarted empty, the printed restore was refused once that member had taken its first
    write. The command now names the survivor.
