"""The redaction list against the keys that the installed Nova defines."""

import json
import subprocess

from tests.cloud.rig.processes import CACHE, installed
from webhook.calls import DEFAULT_REDACTION

# Where a validator's name has a part that the operator chooses, a secret-looking one is tried.
LIST_KEYS = """
import json, re
from nova import objects
objects.register_all()
from nova.api.validation.extra_specs import validators

validators.load_validators()
keys = [*objects.ImageMetaProps.fields, *objects.ImageMetaProps._legacy_property_map]
for validator in validators.VALIDATORS.values():
    for part in ("", "1", "_TOKEN", "TOKEN", ":secret"):
        key = re.sub(r"{[a-z_]+}", part, validator.name)
        if re.fullmatch(validator.name_regex, key):
            keys.append(key)
print(json.dumps(keys))
"""


def test_no_extra_spec_or_image_property_of_novas_is_masked():
    python = installed(CACHE / "real-nova/bin/python")
    listed = subprocess.run([python, "-c", LIST_KEYS], capture_output=True, text=True, check=False)
    assert listed.returncode == 0, listed.stderr
    keys = set(json.loads(listed.stdout))
    assert {"hw:tpm_secret_security", "trait_TOKEN:CUSTOM__TOKEN", "hw_disk_bus"} <= keys
    assert set(filter(DEFAULT_REDACTION.hides, keys)) == set()
