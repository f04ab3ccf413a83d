from tests.model.variables_page import PAGE, render


def test_the_reference_page_is_current():
    assert PAGE.read_text() == render(), "run: python -m tests.model.variables_page"
