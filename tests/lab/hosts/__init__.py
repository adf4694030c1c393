"""Three systemd hosts, reached over SSH, that run etcd as a service or under kubeadm. Start with `lab.HostLab`."""
