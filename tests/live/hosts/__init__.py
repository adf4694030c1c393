"""Tests on the host lab. A package, so that its labs go when its tests end: an idle one still costs CPU."""
