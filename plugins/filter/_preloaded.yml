---
DOCUMENTATION:
  name: _preloaded
  short_description: Compile the code of a role once, before Ansible forks (private)
  description:
    - For this collection's roles only. It can change in any release.
