"""The names that the writer and the readers of a decision log share."""

FORMAT = 2
DECISION = "decision"  # the `event` of a record
RESPONSE = "response"  # the `event` of a line with Nova's answer to a call
POLICY_SET = "policy_set"  # the `event` of a line that holds a policy set
CALLER = "caller"  # the key in `gaps` of a failure to identify the caller
POLICY_FOLDER = "policy-sets"  # beside the log's files
DECISION_FILES = "decisions"  # the prefix of the files that hold decisions
RESPONSE_FILES = "responses"  # the prefix of the files that hold responses, and their folder
