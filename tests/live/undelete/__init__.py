"""Tests of undelete on loopback. They share one control plane."""
