---
namespace: remedy
name: etcd
version: 2.0.0
readme: README.md
authors:
  - The remedy.etcd maintainers
description: Diagnose and safely maintain the etcd behind a Kubernetes or OpenShift cluster.
license:
  - GPL-3.0-or-later
repository: https://example.org/remedy/etcd
tags: [infrastructure, database, etcd, kubernetes, openshift]
dependencies: {}
build_ignore:
  - ".*"
  - "*.tar.gz"
  - Makefile
  - ansible.cfg
  - build
  - changelogs/.plugin-cache.yaml
  - changelogs/config.yaml
  - changelogs/fragments
  - collections
  - extensions/molecule
  - pyproject.toml
  - tests
