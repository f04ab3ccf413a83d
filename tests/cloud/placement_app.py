"""A paste factory, run inside the test cloud's Nova, for the Placement that Nova itself uses."""


def app_factory(global_conf):
    from oslo_config import cfg
    from placement import deploy

    return deploy.deploy(cfg.CONF)
