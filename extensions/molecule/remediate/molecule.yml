---
scenario:
  name: remediate
