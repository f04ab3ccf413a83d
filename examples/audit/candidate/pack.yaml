# The shipped policies that stay in force. Cinder is left to check a volume's size.
apiVersion: nova-admission/v2
kind: Config
policy: local-disks
rules:
  image-fits-volume: {mode: off}
---
apiVersion: nova-admission/v2
kind: Config
policy: flavor-manage
