"""Every bound on input, with its unit and its reason."""

# Requests
MAX_BODY_BYTES = 256 * 1024  # over twice Nova's own default limit
MAX_BODY_DEPTH = 32  # Nova's deepest body has 5 levels; the native engine crashes on thousands
MAX_COLLECTION_ITEMS = 1000  # in one list or object of a body
MAX_BODY_VALUES = 5000  # in a whole body, so that walking one takes milliseconds
MAX_BODY_SETTINGS = 2500  # texts, and `name=value` parts of them, that are searched for secrets
MAX_DISKS = 128  # mappings in one boot; each may cost a lookup
MAX_JUDGED_SERVERS = 500  # of one boot, when a rule must be evaluated on each one's name
MAX_TOUCHED_SERVERS = 1000  # that one call to a group or network is judged on
MAX_SERVER_RULES = 10_000  # groups and rules over all of a server's ports: no loop goes further
MAX_TOUCHED_RULES = 500_000  # the same over all servers that one call touches: seconds of work
MAX_EXTRA_SPECS = 256  # keys in a map that one call gives a flavor: rules go over each
MAX_UNPACKED_BYTES = 1024 * 1024  # of gzip user data: over 20 times what Nova takes packed
MAX_MIME_HEADER_CHARS = 16 * 1024  # at the start of user data; real ones take a few lines
MAX_MIME_LINES = 20_000  # of user data that is one encoded MIME part: each is decoded by itself
MAX_LISTING_SECONDS = 30  # of one request's lookups, while pages of a long list keep arriving

# Evaluation
MAX_ITERATIONS = 10_000  # macro steps in one expression: the native engine's own budget
MAX_VALUES_PER_BOOT = 25_000  # that one rule reads over all of a boot's servers and their hosts
MAX_COMPARISONS = 4000  # evaluations to show that a call makes a broken rule no worse
MAX_INTERLEAVINGS = 256  # states of one thing that are judged for the ways pending calls can end
MAX_INTERLEAVED_EDITS = 200_000  # that are applied to find those states
MAX_SCHEMA_STEPS = 10_000  # keywords that one schema checks, so that no body holds a worker
MAX_VIOLATIONS_PER_RULE = 20  # one more line says that there are more
MAX_MESSAGE_CHARS = 2000  # of one rendered message, hint or field
MAX_VALUE_CHARS = 500  # of one ${...} within it

# Reservations
LEASE_SECONDS = 120  # far longer than a service takes to show a call
MAX_LEASE_SECONDS = 240  # a project's servers count as recent for only a little longer
MAX_RESERVED_BYTES = 2 * 1024 * 1024  # of one project's claims, which each of its calls reads

# Policy files
MAX_POLICY_FILE_BYTES = 1024 * 1024
MAX_YAML_DEPTH = 64
MAX_YAML_ALIAS_VALUES = 100_000  # values that aliases may add to one file
MAX_EXPRESSION_DEPTH = (
    26  # of a syntax tree, with variables written out: the native parser stops at 32
)
MAX_EXPRESSION_NODES = 5000  # likewise
