# An environment file for web.yaml. Its servers cannot boot from an image on this flavor.
parameters:
  flavor: diskless.small
  count: 2
