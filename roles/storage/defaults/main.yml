---
remedy_format: false
remedy_allow_slow_device: false
remedy_allow_data_loss: false
