"""Nova's fake hypervisor, with what the libvirt driver does where tests can tell the difference."""

import io
from typing import ClassVar

from nova.image import glance
from nova.virt import fake


class Hypervisor(fake.FakeDriver):
    capabilities = fake.FakeDriver.capabilities | {
        "supports_bfv_rescue": True,
        "supports_image_type_qcow2": True,
    }

    # By server id, the image of its last rescue. All hosts share it, since a server can move.
    rescue_images: ClassVar[dict[str, str]] = {}

    def rescue(self, context, instance, network_info, image_meta, *args, **kwargs):
        self.rescue_images[instance.uuid] = image_meta.id

    def attach_interface(self, *args, **kwargs):
        """The fake keeps a list of interfaces, which goes wrong once a server has moved."""

    detach_interface = attach_interface

    def live_migration(self, context, instance, *args, **kwargs):
        del self.instances[instance.uuid]  # the fake leaves the guest running on both hosts
        super().live_migration(context, instance, *args, **kwargs)

    def snapshot(self, context, instance, image_id, update_task_state):
        super().snapshot(context, instance, image_id, update_task_state)
        formats = {"disk_format": "raw", "container_format": "bare"}
        glance.API().update(context, image_id, formats, io.BytesIO(bytes(1024)), purge_props=False)
