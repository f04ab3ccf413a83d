"""The names that the writer and the readers of a decision log share."""

FORMAT = 1
DECISION = "decision"  # the `event` of a record
POLICY_SET = "policy_set"  # the `event` of a line that holds a policy set
CALLER = "caller"  # the key in `gaps` of a failure to identify the caller
POLICY_FOLDER = "policy-sets"  # beside the log's files
