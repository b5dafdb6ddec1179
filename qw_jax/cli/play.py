"""`qw play`."""

from qw_jax.cli.flags import POLICY_HELP, Parser
from qw_jax.evaluation.settings import VideoSettings
from qw_jax.settings import validated


def main(argv: list[str]) -> None:
    keys = "arrows walk and turn, comma and full stop sidestep, space stands, minus and plus turn a dial."
    parser = Parser("play", epilog=f"In the viewer: {keys}")
    parser.add_argument("policy", metavar="POLICY", help=POLICY_HELP)
    parser.add_argument("--video", metavar="FILE", help="Write an .mp4 with sound, or a .gif. Needs no display.")
    parser.add_force()
    parser.add_settings(VideoSettings)
    given, settings = parser.parse(argv)
    if given.video:
        from qw_jax import api

        print(f"Wrote {api.video(given.policy, given.video, force=given.force, **settings)}")
    else:
        from qw_jax.recipes.policies import open_policy
        from qw_jax.report.viewer import play

        play(open_policy(given.policy), validated(VideoSettings, settings))
