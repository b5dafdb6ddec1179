import pytest

from qw_jax.errors import InputError
from qw_jax.reading import read_toml

NESTED = {
    "arrays": "a = " + "[" * 2000 + "]" * 2000,
    "inline tables": "a = " + "{a = " * 2000 + "1" + "}" * 2000,
    "dotted keys": "a." * 40_000 + "a = 1",
    "headers": "[" + "a." * 100 + "a]",
}


@pytest.mark.parametrize("way", NESTED)
def test_deep_toml_is_refused(way, tmp_path):
    (tmp_path / "my.toml").write_text(NESTED[way])
    with pytest.raises(InputError, match="nested more than 20 deep"):
        read_toml(tmp_path / "my.toml", "config")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "my.toml").open("wb") as file:
        file.truncate(6 * 10**9)
    with pytest.raises(InputError, match=r"larger than the limit of 0\.1 MB"):
        read_toml(tmp_path / "my.toml", "config")


def test_toml_from_windows_is_read(tmp_path):
    (tmp_path / "my.toml").write_bytes("[a]\r\nb = ['é']\r\n".encode("utf-8-sig"))
    assert read_toml(tmp_path / "my.toml", "config") == {"a": {"b": ["é"]}}
