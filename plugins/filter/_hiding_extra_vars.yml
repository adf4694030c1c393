---
DOCUMENTATION:
  name: _hiding_extra_vars
  short_description: Keep secrets given with -e out of the list of arguments at -vvvv (private)
  description:
    - For this collection's roles only. It can change in any release.
