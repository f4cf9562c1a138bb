import albumentations
import numpy as np
import pytest
from scipy import stats

from lapwise.datasets import transforms
from lapwise.simulator.camera import Camera
from lapwise.simulator.catalogue import load_circuit
from lapwise.training.recipe import load_recipe


def both(name, seed, **settings):
    circuit = load_circuit(f"random:{seed % 3}")
    image = Camera().view(circuit.mesh, circuit.palette, circuit.start, load_recipe("pilotnet").view.build())
    results = []
    for module in (transforms, albumentations):
        transform = getattr(module, name)(p=1, **settings)
        transform.set_random_seed(seed)
        results.append(transform(image=image)["image"].astype(int) - image)
    return results


@pytest.mark.parametrize("seed", range(8))
def test_the_fast_hsv_shift_is_the_stock_one(seed):
    assert np.array_equal(*both("HueSaturationValue", seed))


@pytest.mark.parametrize("seed", range(8))
def test_the_fast_pca_changes_colours_as_much_as_the_stock_one(seed):
    """An eigenvector's sign is arbitrary and its weight symmetric, so some choice of signs must agree."""
    rng = np.random.default_rng(seed)
    image = np.clip(128 + rng.normal(size=(66, 200, 3)) @ rng.normal(0, 25, (3, 3)), 0, 255).astype(np.uint8)
    weights = rng.normal(0, 2, 3).astype(np.float32)
    stock = albumentations.FancyPCA().apply(image, weights).astype(int)
    signs = [np.array([a, b, c]) for a in (1, -1) for b in (1, -1) for c in (1, -1)]
    assert min(np.abs(transforms.FancyPCA().apply(image, weights * sign) - stock).mean() for sign in signs) < 0.5


@pytest.mark.parametrize("seed", range(3))
def test_the_fast_noise_has_the_stock_distribution(seed):
    ours, stock = both("GaussNoise", seed, std_range=(0.04, 0.04))
    assert ours.std() == pytest.approx(stock.std(), rel=0.03)
    assert stats.ks_2samp(ours.ravel(), stock.ravel()).statistic < 0.04


def test_a_shadow_darkens_one_side():
    shaded = transforms.SideShadow().apply(np.full((4, 10, 3), 100, np.uint8), edge=0.3, on_left=True, factor=0.5)
    assert shaded[0, :, 0].tolist() == [50] * 3 + [100] * 7


def test_a_horizon_shift_moves_the_horizon_and_keeps_the_bottom():
    image = np.zeros((100, 4, 3), np.uint8)
    image[[40, 99]] = 255
    shifted = transforms.HorizonShift().apply(image, shift=0.1)
    assert np.flatnonzero(shifted[:, 0, 0] > 128).tolist() == [50, 99]
