# Traefik 3.6.9 or later in front of Nova: the static part. Run `traefik --configFile traefik.yaml`,
# with the shared secret in the environment variable ADMISSION_SECRET.
#
#   clients -> 127.0.0.1:8774 -> nova-admission, then Nova (see traefik-routes.yaml)
#
# To guard Cinder or Neutron too, remove the mark `#cinder` or `#neutron` and the space after it from
# each line that has one, in both files. They take ports 8776 and 9696, in front of 28776 and 29696.

global:
  checkNewVersion: false
  sendAnonymousUsage: false

entryPoints:
  nova:
    address: 127.0.0.1:8774
  #cinder cinder: {address: 127.0.0.1:8776}
  #neutron neutron: {address: 127.0.0.1:9696}
  # forwardAuth takes one address, so it calls Traefik, which picks a replica.
  admission:
    address: 127.0.0.1:8079
    forwardedHeaders:
      trustedIPs: [127.0.0.1/32]   # keeps X-Forwarded-Method and X-Forwarded-Uri

providers:
  file:
    filename: /etc/traefik/traefik-routes.yaml
