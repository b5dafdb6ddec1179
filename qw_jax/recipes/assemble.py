"""From a recipe's settings to the terms that carry it out."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from qw_jax.control import observations
from qw_jax.control.controller import Controller
from qw_jax.control.terms import OBSERVATIONS, ObservationTerm
from qw_jax.errors import registered
from qw_jax.physics.engines import choose_engine
from qw_jax.physics.training_model import with_firm_feet
from qw_jax.recipes.home import rewards as home_rewards  # noqa: F401  (it registers its terms)
from qw_jax.recipes.home import turn_lag  # noqa: F401  (likewise)
from qw_jax.recipes.home.alarm import AlarmClock, AlarmDial, FootingEncoder
from qw_jax.recipes.home.dial_task import AlarmTask
from qw_jax.recipes.home.footing import FootingTask
from qw_jax.recipes.home.house import HouseTask, draw_obstacle, shoves
from qw_jax.recipes.multigait import rewards  # noqa: F401  (it registers its terms)
from qw_jax.recipes.multigait.clock import GaitClock, GaitTask, SingleGaitClock, scrambling
from qw_jax.recipes.multigait.courses import BALLS, CourseTask, draw_course
from qw_jax.recipes.multigait.encoder import Encoder, EncoderTask
from qw_jax.recipes.multigait.experts import ExpertSpeeds, NearestExperts
from qw_jax.recipes.multigait.height_scan import HeightScanTask, Relief
from qw_jax.recipes.quiet.stillness import StandstillTimer
from qw_jax.recipes.shared.clock import ClockTask, ClockTerm, SteadyClock
from qw_jax.recipes.shared.dial import Dial, DialTask
from qw_jax.recipes.shared.trim import Trim
from qw_jax.robots.robot import Robot
from qw_jax.runs.recipe import Recipe
from qw_jax.tasks.curriculum import Schedule
from qw_jax.tasks.env import Locomotion
from qw_jax.tasks.events import EVENTS, Event
from qw_jax.tasks.randomisation import draw_tiles
from qw_jax.tasks.settings import Curriculum
from qw_jax.tasks.terms import TaskTerm
from qw_jax.terrain.ground import Terrain
from qw_jax.terrain.mix import mix
from qw_jax.terrain.names import TERRAINS


def make_controller(recipe: Recipe, robot: Robot) -> Controller:
    """The order of the terms is that of the networks' inputs, which stored weights rely on."""
    settings = recipe.controller
    wanted: list[tuple[type[ObservationTerm], object]] = [
        (observations.JointPositions, True),
        (observations.JointVelocities, True),
        (observations.ProjectedGravity, True),
        (observations.AngularVelocity, settings.gyro),
        (observations.FootContacts, settings.switches),
        (observations.History, settings.history),
        (StandstillTimer, settings.impatience),
        (AlarmClock if settings.alarm else SteadyClock, settings.gait),
        (GaitClock if settings.selector else SingleGaitClock, settings.gaits),
        (Relief, settings.gaits),
        (AlarmDial if settings.alarm else Dial, settings.dial),
        (NearestExperts, settings.expert_speeds_m_s),
        (FootingEncoder if settings.alarm else Encoder, settings.encoder),
        (Trim, settings.trim_s),
        *((registered("observation", name, OBSERVATIONS), True) for name in settings.observations),
    ]
    terms = [term(settings, robot) for term, setting in wanted if setting]
    return Controller(settings, robot.anatomy, np.array(recipe.commands.limits, float), terms)


def make_task(recipe: Recipe, robot: Robot) -> Locomotion:
    controller = make_controller(recipe, robot)
    has_clock = any(isinstance(term, ClockTerm) for term in controller.terms)
    return Locomotion(
        robot if has_clock else with_firm_feet(robot),
        controller,
        recipe.task,
        recipe.commands,
        recipe.randomisation,
        recipe.hardware,
        _curriculum(recipe),
        choose_engine(recipe.engine),
        _terrain(recipe),
        _task_terms(recipe, controller.terms),
        _events(recipe, controller.terms),
    )


def _terrain(recipe: Recipe) -> Terrain:
    usual = partial(draw_course, recipe.courses) if recipe.courses else partial(draw_tiles, recipe.randomisation)
    shares = {registered("terrain", name, TERRAINS): share for name, share in recipe.terrains.items() if share}
    if recipe.house:
        shares[partial(draw_obstacle, recipe.house)] = recipe.house.obstacle_share
    return mix(usual, shares)


def _curriculum(recipe: Recipe) -> Schedule:
    if recipe.controller.selector:
        return Schedule(recipe.choices.rewards, Curriculum(least_following=0), recipe.courses)
    roughness = min((gait.roughness for gait in recipe.controller.gaits.values()), default=1.0)
    return Schedule(recipe.rewards, recipe.curriculum, recipe.courses, roughness, recipe.house)


def _task_terms(recipe: Recipe, observed: Sequence[ObservationTerm]) -> list[TaskTerm]:
    """The training side of each observation term that has one."""
    terms: list[TaskTerm] = [CourseTask()] if recipe.courses else []
    terms += [HouseTask(recipe.house)] if recipe.house else []
    for term in observed:
        match term:
            case GaitClock():
                terms.append(GaitTask(term))
            case ClockTerm():
                terms.append(ClockTask(term))
            case Relief():
                terms.append(HeightScanTask(recipe.task.blind_share))
            case AlarmDial():
                terms += [AlarmTask(term, recipe.sturdy), FootingTask()]
            case Dial():
                terms.append(DialTask(term, recipe.sturdy))
            case NearestExperts():
                terms.append(ExpertSpeeds())
            case Encoder():
                terms.append(EncoderTask())
    return terms


def _events(recipe: Recipe, observed: Sequence[ObservationTerm]) -> list[Event]:
    events = [BALLS] if recipe.courses and recipe.courses.ball_n_s else []
    events += [shoves(recipe.house)] if recipe.house else []
    events += [scrambling(term.gait) for term in observed if isinstance(term, SingleGaitClock)]
    return events + [
        Event(registered("event", name, EVENTS), every_s) for name, every_s in recipe.events.items() if every_s
    ]
