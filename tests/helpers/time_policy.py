"""Changes to the policy on time, so that a test neither waits for an extra nor depends on the machine's speed."""

import math

from fiberscope.util import allowances


def skip(monkeypatch, *names):
    for name in names:
        monkeypatch.setattr(allowances, name, getattr(allowances, name)._replace(share=0))


def lift_ceiling(monkeypatch, *names):
    for name in names:
        monkeypatch.setattr(allowances, name, getattr(allowances, name)._replace(at_most=math.inf))
