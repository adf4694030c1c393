---
DOCUMENTATION:
  name: _hosts_outside
  short_description: Name a cluster's hosts that are not in the play (private)
  description:
    - For this collection's roles only. It can change in any release.
