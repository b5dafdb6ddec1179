import io

import numpy as np
import pytest
from scipy import integrate, signal
from scipy.io import wavfile

from qw_jax.errors import InputError
from qw_jax.studies.footsteps import FLOORS, hertz_pulse_n, synthesise
from qw_jax.studies.loudness import level_db
from qw_jax.studies.recording import wav_bytes

RATE = 48_000
MASS_KG, RADIUS_M = 0.06, 0.012


def step(speed_m_s, slip_m_s=0.0, load_n=5.0, dt_s=1e-3, feet=(0,)):
    """A one-second trace in which `feet` are down from 0.1 s to 0.5 s."""
    steps = round(1 / dt_s)
    contact = np.zeros((steps, 4), bool)
    contact[steps // 10 : steps // 2, feet] = True
    velocity = np.zeros((steps, 4, 3))
    velocity[: steps // 10 + 1, :, 0] = -speed_m_s
    velocity[..., 2] = slip_m_s
    return contact, velocity, load_n * contact, dt_s


def sound(trace, floor="wood"):
    return synthesise(*trace, MASS_KG, RADIUS_M, floor)


@pytest.mark.parametrize(("speed_m_s", "modulus_pa"), [(0.05, 2e8), (0.4, 2e8), (1.0, 1e7)])
def test_the_pulse_solves_hertzs_equation_of_motion(speed_m_s, modulus_pa):
    def force_n(depth_m):
        return 4 / 3 * modulus_pa * RADIUS_M**0.5 * np.maximum(depth_m, 0) ** 1.5

    time_s = np.arange(0.5, 400) / RATE
    motion = integrate.solve_ivp(
        lambda _, y: (y[1], -force_n(y[0]) / MASS_KG), (0, 0.01), (0, speed_m_s), t_eval=time_s, rtol=1e-8, atol=1e-12
    )
    exact_n = force_n(motion.y[0])
    pulse_n = hertz_pulse_n(speed_m_s, MASS_KG, RADIUS_M, modulus_pa)
    assert len(pulse_n) == pytest.approx(np.count_nonzero(exact_n), abs=1)
    assert pulse_n.max() == pytest.approx(exact_n.max(), rel=0.01)
    assert pulse_n.sum() / RATE == pytest.approx(2 * MASS_KG * speed_m_s, rel=0.03)


@pytest.mark.parametrize("floor", FLOORS)
def test_energy_grows_as_speed_to_a_power_between_2_and_2_6(floor):
    speeds_m_s = [0.02, 0.05, 0.123, 0.417, 1.0]
    energies = [np.sum(sound(step(speed), floor) ** 2) for speed in speeds_m_s]
    exponents = np.diff(np.log(energies)) / np.diff(np.log(speeds_m_s))
    assert ((exponents > 2) & (exponents < 2.6)).all()


@pytest.mark.parametrize("floor", FLOORS)
def test_one_scale_holds_hard_and_soft_landings_in_16_bits(floor):
    assert np.abs(sound(step(0.4, feet=(0, 1, 2, 3)), floor)).max() < 0.5
    soft = sound(step(0.05), floor)
    _, pcm = wavfile.read(io.BytesIO(wav_bytes(soft)))
    assert np.abs(pcm).max() > 30
    assert level_db(pcm / 2**15) == pytest.approx(level_db(soft), abs=0.1)


def test_the_lowest_mode_is_the_plates_fundamental():
    rigidity_nm = 7.2e10 * 0.012**3 / (12 * (1 - 0.3**2))
    fundamental_hz = np.pi / 2 * np.sqrt(rigidity_nm / (2700 * 0.012)) * (1 / 0.9**2 + 1 / 0.62**2)
    spectrum = np.abs(np.fft.rfft(sound(step(0.4), "ceramic")))  # One second, so one bin a hertz.
    peaks_hz, _ = signal.find_peaks(spectrum, prominence=0.05 * spectrum.max())
    assert peaks_hz[0] == pytest.approx(fundamental_hz, abs=1)


def test_flying_and_standing_are_silent():
    assert not sound(step(0.4, slip_m_s=0.3, feet=())).any()
    assert not sound(step(0.0)).any()


def test_a_landing_sounds_once_and_on_time_at_any_physics_rate():
    wave = sound(step(0.4))
    assert wave.shape == (RATE,)
    assert np.argmax(np.abs(wave) > 1e-9) == RATE // 10
    assert np.abs(wave[RATE // 2 :]).max() < 1e-9
    np.testing.assert_allclose(sound(step(0.4, dt_s=1 / 700)), wave, atol=1e-12)


def test_a_landing_at_the_last_sample_is_cut_with_the_trace():
    contact, velocity, force, _ = step(0.4, dt_s=1e-4)
    wave = sound((contact[:1001], velocity[:1001], force[:1001], 1e-4))
    np.testing.assert_allclose(wave, sound(step(0.4))[:4805], atol=1e-12)


def test_scuffing_adds_level_in_proportion_to_load_and_slip():
    assert level_db(sound(step(0.05, slip_m_s=0.2))) > level_db(sound(step(0.05))) + 3
    gentle, hard = sound(step(0, slip_m_s=0.1, load_n=2)), sound(step(0, slip_m_s=0.2, load_n=10))
    assert level_db(hard) - level_db(gentle) == pytest.approx(10)


def test_the_same_trace_gives_the_same_sound():
    assert np.array_equal(sound(step(0.2, slip_m_s=0.1)), sound(step(0.2, slip_m_s=0.1)))


def test_bad_input_is_named():
    with pytest.raises(InputError, match="did you mean 'wood'"):
        sound(step(0.1), "wod")
    with pytest.raises(InputError, match="NaN"):
        sound(step(np.nan))
