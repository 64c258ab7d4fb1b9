import pytest

from sociolab.protocols.errors import InputError
from sociolab.web.site.pyodide import browser_python


@pytest.fixture(scope="module", autouse=True)
def fetched(request):
    """A site holds the browser's Python, which is fetched once with npm. The console needs none."""
    if request.path.parent.name != "console":
        try:
            browser_python()
        except InputError as error:
            pytest.skip(str(error))
