---
release_summary: >-
  Defaults are safe: the defrag keeps the API up, secrets stay out of logs and temporary files, settings prove their
  effect, and the right copy of the data is told from the wrong one. Read the breaking changes before you upgrade.
bugfixes:
  - >-
    restore, rejoin, storage - new folders, renames and copies are synced before the work goes on. A power cut could lose
    the snapshot that a restore had made from a survivor, or the old data that a rejoin had copied from a ramdisk.
  - >-
    storage - a move away from a ramdisk that a power cut has emptied is undone, and its partial copy is set aside. Every
    later run used to fail with the advice to run it again.
  - >-
    A playbook that finds a member down, or held by an unfinished restore, prints the command that helps. It used to
    advise a restore or a rejoin without looking.
