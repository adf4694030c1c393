---
DOCUMENTATION:
  name: _defrag_share
  short_description: List the members that a host defragments (private)
  description:
    - For this collection's roles only. It can change in any release.
