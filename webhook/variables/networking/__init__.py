"""How a call changes ports and security groups, and which servers and groups that touches.

Neutron's calls and Nova's older ones change the same things. Each is turned into `Edits` by a
function of `steps`. `subjects` finds what the edits touch, and `surroundings` shows it with or
without them.
"""
