import pytest
from yarl import URL

from webhook.facts.cloud.endpoints import api_root, http_url


@pytest.mark.parametrize(
    ("service", "listed", "expected"),
    [
        ("compute", ":8774", ":8774/v2.1"),
        ("compute", ":8774/v2.1/", ":8774/v2.1"),
        ("compute", "/compute", "/compute/v2.1"),
        ("compute", ":8774/v2/0d", ":8774/v2.1/mine"),
        ("compute", "/compute/v2.1/%(project_id)s", "/compute/v2.1/mine"),
        ("compute", "/v1/cloud/nova/v2.1", "/v1/cloud/nova/v2.1"),
        ("image", ":9292/", ":9292/v2"),
        ("image", "/image/v2", "/image/v2"),
        ("block-storage", ":8776/v3/0d", ":8776/v3/mine"),
        ("block-storage", ":8776/v2/$(tenant_id)s", ":8776/v3/mine"),
        ("block-storage", "/volume/v3", "/volume/v3"),
        ("block-storage", "/volume", "/volume/v3/mine"),
        ("identity", ":5000/v2.0", ":5000/v3"),
        ("identity", "/identity/", "/identity/v3"),
    ],
)
def test_every_shape_of_endpoint_leads_to_the_api(service, listed, expected):
    root = api_root(service, URL(f"https://cloud.example{listed}"), "mine")
    assert str(root) == f"https://cloud.example{expected}"


def test_a_caller_with_no_project_does_not_borrow_the_service_accounts():
    root = api_root("block-storage", URL("https://cloud.example/v3/0d"), "")
    assert str(root) == "https://cloud.example/v3"


@pytest.mark.parametrize(
    "text",
    [None, 5, "", "nova:8774", "ftp://x", "http://", "http://u:p@x", "http://x?a", "http://x:y"],
)
def test_what_is_no_endpoint(text):
    assert http_url(text) is None
