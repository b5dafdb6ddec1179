"""Stand a robot up, walk it for five seconds, and lay it down. It takes the flags of `python -m qw_jax.deploy`.

    python examples/deploy.py aibo-quiet --command 0.1 0 0

As written it drives the MuJoCo stand-in. For a robot of your own, write a class with `read`, `write` and `wait`, as in
docs/deployment.md, and name it here: `robot="my_module:MyRobot"`.
"""

from qw_jax.deploy.program import main

if __name__ == "__main__":
    main(name="deploy.py", robot="stand-in", command=[0.1, 0, 0])
