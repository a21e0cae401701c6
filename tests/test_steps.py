import pytest

import spark_lax as sl
from spark_lax.steps import announce


def test_a_warning_keeps_its_category_and_is_raised_and_logged_once(caplog):
    raised = [sl.InputWarning("odd"), sl.ArgumentWarning("unused"), sl.InputWarning("odd")]
    with pytest.warns(sl.SparkLaxWarning) as caught:
        texts = announce(raised)
    assert texts == caplog.messages == ["odd", "unused"]
    assert [warning.category for warning in caught] == [sl.InputWarning, sl.ArgumentWarning]
    assert {warning.filename for warning in caught} == {__file__}
