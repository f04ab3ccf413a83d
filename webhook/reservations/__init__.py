"""Reservations make a rule hold when calls run in parallel. docs/reservations.md tells how.

An allowed call leaves a reservation in a store that all workers and replicas share. It holds the
call's claims: what it will add to a count, the names that it will take, and what it will change.
Later calls are judged beside each claim that their own facts do not show yet.

To follow one call, read `desk`, then `attempt`, then `ledger`. Each kind of claim has a module that
makes it and tells whether the facts show it: `counts`, `names`, `changes`, `holders` and
`promises`. webhook.policy.pending judges the call beside those that are left.
"""
