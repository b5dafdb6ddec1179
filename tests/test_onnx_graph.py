"""What a user's own observation may compute: each operation's ONNX against JAX, for one robot and for many."""

import jax
import jax.numpy as jnp
import numpy as np
import onnx
import pytest

from qw_jax import runtime
from qw_jax.errors import InputError
from qw_jax.evaluation.many_robots import session_for_many
from qw_jax.exporter.onnx_graph import to_onnx

MATRIX = np.random.default_rng(0).normal(size=(4, 3)).astype(np.float32)


def legs(x):
    return x.reshape(4, 3)


OPERATIONS = {
    "powers": lambda x: [x**2, x**3, (x + 9) ** -2, x**0, abs(x) ** 1.5, 2**x, jnp.square(x), jnp.exp2(x)],
    "roots": lambda x: [jax.lax.rsqrt(x + 9), jnp.cbrt(x), jnp.linalg.norm(legs(x), axis=1), jnp.hypot(x, 2)],
    "limits": lambda x: [jnp.clip(x, -0.5, 1), jax.lax.clamp(-0.5, x, 1.0), jnp.sign(x), jnp.ceil(x), jnp.round(x)],
    "remainders": lambda x: [x % 0.7, jnp.fmod(x, 0.7), x // 0.7],
    "angles": lambda x: [jnp.arctan2(x[:, None], x), jnp.arcsin(x / 9), jnp.arccos(x / 9), jnp.tan(x / 9)],
    "near zero": lambda x: [1e6 * jnp.log1p(x / 1e6), 1e6 * jnp.expm1(x / 1e6), jnp.log1p(abs(x)), jnp.expm1(x)],
    "curves": lambda x: [jax.lax.erf(x), jnp.sinh(x), jnp.cosh(x), jax.nn.gelu(x, False), jax.nn.softplus(x)],
    "activations": lambda x: [jax.nn.elu(x), jax.nn.relu(x), jax.nn.silu(x), jax.nn.softmax(legs(x))],
    "reductions": lambda x: [x.min(), x.mean(), x.std(), legs(x).min(0), legs(x).prod(1), x[0].sum(), x.cumsum()],
    "searches": lambda x: [x.argmax(), legs(x).argmin(1), jax.nn.one_hot(x.argmax(), 12), (x > 0).sum()],
    "logic": lambda x: [
        (legs(x) > 0).any(1),
        (legs(x) > -1).all(1),
        (x != 0) ^ (x > 1),
        jnp.where(x > 0, x > 1, x < -1),
        jnp.isfinite(1 / x),
        jnp.nan_to_num(jnp.log(x), neginf=-9),
        jnp.select([x > 1, x > 0], [x, -x], 3.0),
    ],
    "indexing": lambda x: [x[-1], x[::-2], x[np.array([5, 0, -1])], legs(x)[:, [2, 0]], jnp.take(x, jnp.arange(3) * 2)],
    "writing": lambda x: [x.at[2].set(7), x.at[1:4].set(x[-3:]), x.at[np.array([0, 0, 5])].add(x[:3])],
    "shapes": lambda x: [legs(x).T, jnp.stack([x, -x], 1), jnp.flip(legs(x), 0), jnp.roll(x, 2), *jnp.split(x, [5])],
    "repeats": lambda x: [jnp.tile(x, 2), jnp.repeat(x, 2), jnp.pad(x, (1, 2)), jnp.pad(x, 2, "edge"), *legs(x)],
    "ranges": lambda x: [x * jnp.arange(12), x + jnp.linspace(0, 1, 12), jnp.eye(3) * x[0], jnp.diff(x)],
    "products": lambda x: [
        x @ x,
        MATRIX @ x[:3],
        x[:4] @ MATRIX,
        legs(x) @ x[:3],
        x[:4] @ legs(x),
        legs(x) @ MATRIX[0],
        legs(x).T @ legs(x),
        jnp.einsum("li,li->l", legs(x), MATRIX),
        jnp.einsum("abc,db->dca", x.reshape(2, 3, 2), legs(x)),
        jnp.outer(x[:2], x),
        jnp.cross(legs(x), x[:3]),
    ],
}


def translated(function):
    return to_onnx(lambda _, inputs: {"y": function(inputs["x"])}, {}, {"x": np.zeros(12, np.float32)})


@pytest.mark.parametrize("name", OPERATIONS)
def test_onnx_gives_what_jax_gives(name):
    def function(x):
        return jnp.concatenate([jnp.ravel(part).astype(np.float32) for part in OPERATIONS[name](x)])

    rows = np.random.default_rng(1).normal(0, 1.5, (3, 12)).astype(np.float32)
    rows[0, :2] = 0
    model, expected = translated(function), jax.jit(jax.vmap(function))(rows)
    onnx.checker.check_model(model, full_check=True)
    file = runtime.open_session(model.SerializeToString())
    each = np.vstack([file.run(None, {"x": row[None]})[0] for row in rows])
    (together,) = session_for_many(model.SerializeToString()).run(None, {"x": rows})
    for got in (each, together):
        np.testing.assert_allclose(got, expected, rtol=2e-5, atol=2e-6)


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (jnp.sort, "'sort'"),
        (lambda x: x[x.argmax()][None], "depends on the inputs"),
        (lambda x: jnp.take(x, np.array([12]), fill_value=0), "out of range"),
        (lambda x: jax.lax.while_loop(lambda x: x[0] < 1, lambda x: x + 1, x), "'while'"),
    ],
)
def test_an_operation_with_no_translation_is_named(function, said):
    with pytest.raises(InputError, match=said):
        translated(function)
