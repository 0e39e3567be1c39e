import subprocess
import sys

import pytest

from tests.archive import campaign


@pytest.mark.slow
def test_two_caching_clients_lose_no_committed_result():
    ran = subprocess.run([sys.executable, campaign.__file__, "6"], capture_output=True, text=True)
    if ran.returncode == campaign.NO_FUSE:
        pytest.skip(ran.stdout)
    assert ran.returncode == 0, ran.stdout + ran.stderr
