---
remedy_status_require_healthy: false
