import pytest
from chips.desk import Desk


@pytest.fixture
def desk():
    return Desk()
