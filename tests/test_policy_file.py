"""Damaged files are refused, with a digest and as far as possible without one."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from qw_jax import runtime
from qw_jax.exporter.policy_file import with_metadata
from qw_jax.runtime import SHIPPED, Controller, PolicyError

FORMAT_1 = Path(__file__).parent / "stored" / "format-1" / "policy.onnx"


def without_digest(name):
    model = onnx.load(SHIPPED / f"{name}.onnx")
    model.ClearField("doc_string")
    onnx.helper.set_model_props(model, {x.key: x.value for x in model.metadata_props if x.key != "digest"})
    return model


@pytest.fixture
def opened(tmp_path):
    def open_bytes(content):
        (file := tmp_path / "policy.onnx").write_bytes(content)
        return Controller(file)

    return open_bytes


def test_a_stored_file_gains_a_digest_and_node_names_and_nothing_else(opened):
    old = FORMAT_1.read_bytes()
    new = with_metadata(old, {})
    before, after = onnx.load_from_string(old), onnx.load_from_string(new)
    onnx.checker.check_model(after, full_check=True)
    assert len({node.name for node in after.graph.node} - {""}) == len(before.graph.node)
    assert after.graph.initializer == before.graph.initializer
    texts = onnxruntime.InferenceSession(new).get_modelmeta().custom_metadata_map
    assert {key: json.loads(text) for key, text in texts.items() if key != "digest"} == opened(old).metadata
    assert with_metadata(new, {}) == new
    assert opened(with_metadata(new, {"note": "mine"})).metadata["note"] == "mine"


def test_with_a_digest_any_changed_bit_or_block_is_refused(opened):
    whole, rng = with_metadata(FORMAT_1.read_bytes(), {}), np.random.default_rng(0)
    ends = [*range(130), *range(len(whole) - 130, len(whole))]  # where the digest itself is
    copies = [whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in [*ends, *rng.integers(len(whole), size=100)]]
    copies += [(whole[:i] + bytes(512) + whole[i + 512 :])[: len(whole)] for i in range(0, len(whole), 512)]
    copies.append(whole[: whole.rindex(b"\x06digest") - 3])
    for content in copies:
        with pytest.raises(PolicyError, match="is damaged"):
            opened(content)


@pytest.mark.parametrize("fill", ["zeros", "ones", "noise"])
def test_without_a_digest_a_lost_block_is_refused_even_in_a_gait_that_the_self_test_does_not_use(opened, fill):
    whole, rng = without_digest("a1-dial").SerializeToString(), np.random.default_rng(0)
    assert len(opened(whole).metadata["gait_names"]) > 1
    for start in rng.integers(len(whole) // 512, size=20) * 512:
        block = {"zeros": bytes(512), "ones": b"\xff" * 512, "noise": rng.bytes(512)}[fill]
        with pytest.raises(PolicyError, match="is damaged"):
            opened(whole[:start] + block + whole[start + 512 :])


@pytest.mark.parametrize("damage", ["empty", "cut short", "text"])
def test_the_command_says_that_a_file_is_damaged(damage, tmp_path, refused):
    whole = (SHIPPED / "aibo-quiet.onnx").read_bytes()
    content = {
        "empty": b"",
        "cut short": whole[: len(whole) // 2],
        "text": b"version https://git-lfs.github.com/spec/v1\n",
    }
    (tmp_path / "broken.onnx").write_bytes(content[damage])
    assert "broken.onnx is damaged" in refused("eval", "broken.onnx")


@pytest.mark.parametrize("digest", [True, False])
def test_an_error_from_onnxruntime_is_shown(opened, digest):
    model = without_digest("aibo-quiet")
    model.ir_version = 99
    content = model.SerializeToString()
    with pytest.raises(PolicyError, match=r"onnxruntime .* cannot run .*IR version") as caught:
        opened(with_metadata(content, {}) if digest else content)
    assert "damaged" not in str(caught.value)


def test_a_newer_format_is_named(opened):
    with pytest.raises(PolicyError, match="upgrade"):
        opened(with_metadata(FORMAT_1.read_bytes(), {"format_version": runtime.FORMAT_VERSION + 1}))
