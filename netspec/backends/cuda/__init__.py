"""The GPU path, which is `--backend cupy`.

One persistent kernel makes many updates of many networks. Each network has a team of thread blocks, which walks that
network's own table of calls, so networks differ freely in sizes, data and numbers, and need no padding. The host grows
the forests, and sends them up many updates at a time.

No sum is split by the size of the team, and none uses atomics, so a network's bits are the same in any company.
"""
