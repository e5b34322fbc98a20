from functools import cache

import pytest
from report.gallery import STUDIES

from harness.report import write_report


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """The folder of a gallery study's report, written once."""

    @cache
    def folder(name):
        return write_report(STUDIES[name](), tmp_path_factory.mktemp(name) / "report").parent

    return folder
