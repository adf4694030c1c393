---
remedy_replace_member: ""
