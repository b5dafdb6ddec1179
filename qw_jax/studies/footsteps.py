"""Simulated footstep sound: Hertz impacts and scuffing that ring a floor panel."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from scipy import signal

from qw_jax.errors import InputError, unknown
from qw_jax.studies.recording import SAMPLE_RATE_HZ


@dataclass(frozen=True)
class Floor:
    """A material. A mode of frequency ω decays at (α + βω²) / 2 per second (Rayleigh damping)."""

    density_kg_m3: float
    youngs_modulus_pa: float
    alpha_per_s: float
    beta_s: float


FLOORS = {
    "wood": Floor(750, 1.1e10, 60, 2e-6),
    "plastic": Floor(1070, 1.4e9, 30, 1e-6),
    "ceramic": Floor(2700, 7.2e10, 6, 1e-7),
}

PAW_MODULUS_PA = 2e8
POISSON_RATIO = 0.3
PANEL_LENGTH_M, PANEL_WIDTH_M, PANEL_THICKNESS_M = 0.9, 0.62, 0.012
# As fractions of the panel's sides, off every low mode's nodal lines.
STRUCK_AT, HEARD_AT = (0.37, 0.43), (0.46, 0.29)
SPEED_OF_SOUND_M_S = 343.0
HIGHEST_MODE_HZ = 20_000.0
RING_TIME_CONSTANTS = 9.0  # 78 dB of decay.
SCUFF_N_PER_SQRT_W = 1.0
SCUFF_CUTOFF_HZ = 2000.0
# One scale for every clip, so that levels can be compared.
FULL_SCALE_M_S = 0.2


def synthesise(
    contact: np.ndarray,
    velocity_m_s: np.ndarray,
    normal_force_n: np.ndarray,
    dt_s: float,
    foot_mass_kg: float,
    foot_radius_m: float,
    floor: str = "wood",
) -> np.ndarray:
    """The simulated sound of one robot's physics-rate trace: mono, 48 kHz, as long as the trace, full scale at 1.

    `contact` and `normal_force_n` are (T, feet). `velocity_m_s` is (T, feet, 3), of each paw's lowest point, ordered
    (normal, tangent, tangent); at the first sample of a contact it is the velocity just before impact.
    """
    if floor not in FLOORS:
        raise unknown("floor", floor, FLOORS)
    material = FLOORS[floor]
    contact = np.asarray(contact, dtype=bool)
    if not (np.isfinite(velocity_m_s[contact]).all() and np.isfinite(normal_force_n[contact]).all()):
        raise InputError("The trace holds NaN or infinite values; cut it before the simulation diverges.")
    samples = round(len(contact) * dt_s * SAMPLE_RATE_HZ)
    if not samples:
        return np.zeros(0)

    force_n = _scuffing_force_n(contact, velocity_m_s, normal_force_n, dt_s, samples)
    modulus_pa = 1 / ((1 - POISSON_RATIO**2) * (1 / PAW_MODULUS_PA + 1 / material.youngs_modulus_pa))
    lands = contact.copy()
    lands[1:] &= ~contact[:-1]
    for step, foot in np.argwhere(lands):
        pulse_n = hertz_pulse_n(abs(float(velocity_m_s[step, foot, 0])), foot_mass_kg, foot_radius_m, modulus_pa)
        start = round(step * dt_s * SAMPLE_RATE_HZ)
        force_n[start : start + len(pulse_n)] += pulse_n[: samples - start]
    return signal.oaconvolve(force_n, _panel_response(material))[:samples] / FULL_SCALE_M_S


def hertz_pulse_n(speed_m_s: float, mass_kg: float, radius_m: float, contact_modulus_pa: float) -> np.ndarray:
    """The force of an elastic sphere that strikes a half-space, at 48 kHz."""
    if speed_m_s < 1e-9:  # The duration diverges as the speed, and the force, go to zero.
        return np.zeros(0)
    duration_s = 2.87 * (mass_kg**2 / (radius_m * contact_modulus_pa**2 * speed_m_s)) ** 0.2
    peak_n = 1.28 * mass_kg**0.6 * radius_m**0.2 * contact_modulus_pa**0.4 * speed_m_s**1.2
    duration_samples = duration_s * SAMPLE_RATE_HZ
    return peak_n * np.abs(np.sin(np.pi * np.arange(0.5, duration_samples) / duration_samples)) ** 1.5


def _scuffing_force_n(
    contact: np.ndarray, velocity_m_s: np.ndarray, normal_force_n: np.ndarray, dt_s: float, samples: int
) -> np.ndarray:
    """Noise whose power follows load times sliding speed. Paws scuff independently, so their powers add."""
    slip_m_s = np.linalg.norm(velocity_m_s[..., 1:], axis=-1)
    sliding_w = np.where(contact, np.maximum(normal_force_n, 0) * slip_m_s, 0).sum(axis=1)
    envelope = np.interp(np.arange(samples) / (SAMPLE_RATE_HZ * dt_s), np.arange(len(contact)), np.sqrt(sliding_w))
    noise = np.random.default_rng(0).standard_normal(samples)
    lowpass = signal.butter(1, SCUFF_CUTOFF_HZ, fs=SAMPLE_RATE_HZ)
    return SCUFF_N_PER_SQRT_W * envelope * signal.lfilter(*lowpass, noise)


@functools.cache
def _panel_response(floor: Floor) -> np.ndarray:
    """The radiating velocity, in m/s, of a simply supported panel after one newton for one sample."""
    stiffness_m2_s = PANEL_THICKNESS_M * math.sqrt(
        floor.youngs_modulus_pa / (12 * (1 - POISSON_RATIO**2) * floor.density_kg_m3)
    )
    highest_rad_s = 2 * math.pi * HIGHEST_MODE_HZ
    half_waves = np.arange(1, PANEL_LENGTH_M / math.pi * math.sqrt(highest_rad_s / stiffness_m2_s))
    along, across = np.meshgrid(np.pi * half_waves, np.pi * half_waves)
    omega_rad_s = stiffness_m2_s * ((along / PANEL_LENGTH_M) ** 2 + (across / PANEL_WIDTH_M) ** 2)
    decay_per_s = (floor.alpha_per_s + floor.beta_s * omega_rad_s**2) / 2

    struck, heard = (np.sin(along * x) * np.sin(across * y) for x, y in (STRUCK_AT, HEARD_AT))
    modal_mass_kg = floor.density_kg_m3 * PANEL_LENGTH_M * PANEL_WIDTH_M * PANEL_THICKNESS_M / 4
    # Below coincidence, bending waves are slower than sound and radiate poorly.
    coincidence_rad_s = SPEED_OF_SOUND_M_S**2 / stiffness_m2_s
    radiation = omega_rad_s / np.hypot(omega_rad_s, coincidence_rad_s)
    amplitude_m_s = struck * heard * radiation / (modal_mass_kg * SAMPLE_RATE_HZ)

    audible = omega_rad_s < highest_rad_s
    time_s = np.arange(0, RING_TIME_CONSTANTS / decay_per_s.min(), 1 / SAMPLE_RATE_HZ)
    response = np.zeros_like(time_s)
    for amplitude, omega, decay in zip(amplitude_m_s[audible], omega_rad_s[audible], decay_per_s[audible], strict=True):
        ringing_s = time_s[: math.ceil(RING_TIME_CONSTANTS / decay * SAMPLE_RATE_HZ)]
        response[: len(ringing_s)] += amplitude * np.exp(-decay * ringing_s) * np.cos(omega * ringing_s)
    return response
