"""Read ELMo in its released form: `options.json` and TensorFlow's weights in HDF5."""

from pathlib import Path

import h5py
import numpy as np
import torch
from torch import Tensor

from clinembed.datasets.download import fetch_url
from clinembed.embeddings.contextual.elmo import Elmo, ScalarMix
from clinembed.embeddings.contextual.elmo_layers import N_CHARACTERS, ElmoConfig
from clinembed.errors import InputError
from clinembed.files import read_json, write_json
from clinembed.jobs.job import Work

_REMEDY = "Use the options.json and the weights of one release."


def load_released(options_json: str | Path, weights_hdf5: str | Path) -> Elmo:
    """Return the model in evaluation mode. Releases hold no mix, so it is the plain mean."""
    config = _read_options(Path(options_json))
    try:
        with h5py.File(weights_hdf5, "r") as file:
            parts = {
                "characters": _character_weights(file, config),
                "left_to_right": _lstm_weights(file, 0, config),
                "right_to_left": _lstm_weights(file, 1, config),
                "mix": ScalarMix(config.layers + 1).state_dict(),
            }
    except FileNotFoundError as error:
        raise InputError(f"{weights_hdf5}: there is no such file. Check the path.") from error
    except OSError as error:
        raise InputError(
            f"{weights_hdf5}: this is not a whole HDF5 file: {error}. Download it again."
        ) from error
    elmo = Elmo(config)
    for name, weights in parts.items():
        elmo.get_submodule(name).load_state_dict(weights)
    return elmo.eval()


def _read_options(path: Path) -> ElmoConfig:
    try:
        options = read_json(path)
        characters, lstm = options["char_cnn"], options["lstm"]
        return ElmoConfig(
            character_dimensions=characters["embedding"]["dim"],
            filters=characters["filters"],
            highways=characters["n_highway"],
            max_characters=characters["max_characters_per_token"],
            activation=characters["activation"],
            hidden=lstm["dim"],
            projection=lstm["projection_dim"],
            layers=lstm["n_layers"],
            cell_clip=lstm.get("cell_clip"),
            projection_clip=lstm.get("proj_clip"),
            skip_connections=lstm["use_skip_connections"],
        )
    except KeyError as error:
        raise InputError(f"{path}: the setting {error} is missing. {_REMEDY}") from error
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path}: cannot read these ELMo options: {error}. {_REMEDY}") from error


def _array(file: h5py.File, name: str, *shape: int) -> Tensor:
    stored = file.get(name)
    if not isinstance(stored, h5py.Dataset):
        raise InputError(f"{file.filename}: the array {name} is missing. {_REMEDY}")
    if stored.shape != shape:
        raise InputError(
            f"{file.filename}: {name} has the shape {stored.shape}, but the options call for "
            f"{shape}. {_REMEDY}"
        )
    return torch.from_numpy(np.asarray(stored, dtype=np.float32))


def _refuse_extra(file: h5py.File, name: str) -> None:
    """Refuse a layer that the options omit, which would silently load part of the model."""
    if name in file:
        raise InputError(f"{file.filename}: the options have no place for {name}. {_REMEDY}")


def _character_weights(file: h5py.File, config: ElmoConfig) -> dict[str, Tensor]:
    depth, features = config.character_dimensions, sum(count for _, count in config.filters)
    weights = {"embedding.weight": _array(file, "char_embed", N_CHARACTERS, depth)}
    for n, (width, count) in enumerate(config.filters):
        kernel = _array(file, f"CNN/W_cnn_{n}", 1, width, depth, count)
        weights[f"convolutions.{n}.weight"] = kernel[0].permute(2, 1, 0)
        weights[f"convolutions.{n}.bias"] = _array(file, f"CNN/b_cnn_{n}", count)
    for n in range(config.highways):
        # What the release calls the carry gate is the share of the transformed input.
        for ours, theirs in (("transform", "transform"), ("gate", "carry")):
            matrix = _array(file, f"CNN_high_{n}/W_{theirs}", features, features)
            weights[f"highways.{n}.{ours}.weight"] = matrix.T
            weights[f"highways.{n}.{ours}.bias"] = _array(
                file, f"CNN_high_{n}/b_{theirs}", features
            )
    _refuse_extra(file, f"CNN_high_{config.highways}")
    weights["projection.weight"] = _array(file, "CNN_proj/W_proj", features, config.projection).T
    weights["projection.bias"] = _array(file, "CNN_proj/b_proj", config.projection)
    return weights


def _lstm_weights(file: h5py.File, direction: int, config: ElmoConfig) -> dict[str, Tensor]:
    hidden, projection = config.hidden, config.projection
    cells = f"RNN_{direction}/RNN/MultiRNNCell/Cell"
    weights: dict[str, Tensor] = {}
    for n in range(config.layers):
        cell = f"{cells}{n}/LSTMCell"
        matrix = _reorder_gates(_array(file, f"{cell}/W_0", 2 * projection, 4 * hidden).T)
        bias = _reorder_gates(_array(file, f"{cell}/B", 4 * hidden))
        # TensorFlow adds one to the forget gate as it runs, and does not store it.
        bias[hidden : 2 * hidden] += 1
        weights |= {
            f"lstms.{n}.weight_ih_l0": matrix[:, :projection],
            f"lstms.{n}.weight_hh_l0": matrix[:, projection:],
            f"lstms.{n}.weight_hr_l0": _array(file, f"{cell}/W_P_0", hidden, projection).T,
            f"lstms.{n}.bias_ih_l0": bias,
            f"lstms.{n}.bias_hh_l0": torch.zeros_like(bias),
        }
    _refuse_extra(file, f"{cells}{config.layers}")
    return weights


def _reorder_gates(stacked: Tensor) -> Tensor:
    """TensorFlow stacks the candidate before the forget gate, and torch after it."""
    admit, candidate, keep, emit = stacked.chunk(4)
    return torch.cat([admit, keep, candidate, emit])


def import_elmo(work: Work) -> None:
    options, weights = (
        work.locations.get(role) or fetch_url(work.settings[role], context=work.context)
        for role in ("options", "weights")
    )
    elmo = load_released(options, weights)
    elmo.save(work.out)
    write_json(work.out / "summary.json", elmo.summary())
