import pytest

from gatui.practice import replica


@pytest.mark.parametrize(
    ("vector", "real_reply"),
    [
        (replica.START, (79569.63536912124, 3625792.834235452)),
        (replica.PUBLISHED, (245541.30284140716, 214556.20713485157)),
    ],
)
def test_it_gives_the_real_servers_replies(vector, real_reply):
    assert replica.errors(vector) == pytest.approx(real_reply, rel=1e-9)
