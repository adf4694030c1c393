---
DOCUMENTATION:
  name: _takes_turns
  short_description: Tell whether each host of a cluster has a turn in its defrag (private)
  description:
    - For this collection's roles only. It can change in any release.
