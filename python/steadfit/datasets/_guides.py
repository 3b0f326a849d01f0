"""The public data of the manual's guides: where each file is, whose it is, and how it is read."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import Bunch

from steadfit._runtime import require
from steadfit.datasets._download import Folder, PublicFile, local_copy

_RDATASETS = "vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae"
_DOG = (
    "yuan-li/truth-inference-at-scale/621789b2d57324d3559dc973b2613d2296d73f55/"
    "data/SpectralMethodsMeetEM/dog"
)
_MUSIC = (
    "shahanaibrahimosu/end-to-end-crowdsourcing/7653680c475ba8faa5d4a7b104b42a2a5204cef9/data/Music"
)
_PLANT = "camaramm/tennessee-eastman-profBraatz/0643318858ce7c87292bd59820b459e12a13d009"
_SHA256 = {
    "credit_data.csv": "acd2b41f7923a4b7e2264e6b9ae2eff8f3e8f9ba3080fb6967df1cfec9568cac",
    "dog_label.csv": "c240c0efc442e4936b35f28424d66fb04e687c0f29b254af94c26e15a71aa820",
    "dog_truth.csv": "b299494a7aba3cf5abcd3b0e002f6e899f3e1f1d864a26703325db355555cb76",
    "music_genre_mturk.csv": "20abf70b06d77653742125d8ae57a6b46d3e6d5e0291de4fc9c76d433cd9b834",
    "music_genre_gold.csv": "28cd73e9bf555e5847de0b0fc4c4998264d4a272d657c452edf2c93c206bda64",
    "music_genre_test.csv": "952b423483bef4e0aa38b628815232b600a745d028fc8dfe8addd49e616931b8",
    "d00.dat": "4c3c0b11eefacf93e5d2529e2866d7a625e37aa9153d0f95fae17a6c9e560deb",
    "d00_te.dat": "57d56da4199e3d73582855d810be1d13d931386fd728bf1694798c7b0a03678c",
    "d05_te.dat": "1def7258a2865aeead699d52c8cf926fbf34c1467aaf298121987ab858fd0888",
}


def _read_credit(pd: Any, path: Path) -> dict[str, Any]:
    return {"table": pd.read_csv(path).drop(columns="rownames")}


def _read_dog(pd: Any, votes: Path, truth: Path) -> dict[str, Any]:
    return {
        "votes": pd.read_csv(votes).rename(columns={"worker": "voter"}),
        "truth": pd.read_csv(truth, index_col="item")["truth"],
    }


def _read_music(pd: Any, votes: Path, train: Path, test: Path) -> dict[str, Any]:
    names = {"id": "item", "annotator": "voter", "class": "label"}
    tables = {"votes": pd.read_csv(votes, usecols=list(names)).rename(columns=names)}
    for suffix, path in (("", train), ("_test", test)):
        songs = pd.read_csv(path, index_col="id").rename_axis("item")
        tables[f"X{suffix}"] = songs.drop(columns="class").copy()
        tables[f"truth{suffix}"] = songs["class"].rename("truth")
    return tables


def _read_plant(pd: Any, train: Path, normal: Path, faulty: Path) -> dict[str, Any]:
    columns = [f"xmeas_{j}" for j in range(1, 42)] + [f"xmv_{j}" for j in range(1, 12)]
    # The training file has a row a variable, and the others a row a time.
    runs = {
        "train": np.loadtxt(train).T,
        "normal": np.loadtxt(normal),
        "faulty": np.loadtxt(faulty),
    }
    return {name: pd.DataFrame(run, columns=columns) for name, run in runs.items()}


class _DataSet(NamedTuple):
    files: list[PublicFile]  # in the order that `read` takes them
    read: Callable[..., dict[str, Any]]
    credit: str


def _files(folder: str, *names: str, prefix: str = "") -> list[PublicFile]:
    return [PublicFile(prefix + name, f"{folder}/{name}", _SHA256[prefix + name]) for name in names]


DATA_SETS = {
    "credit": _DataSet(
        _files(f"{_RDATASETS}/csv/modeldata", "credit_data.csv"),
        _read_credit,
        "credit_data of the R package modeldata, from Lluís A. Belanche Muñoz by way of Gaston "
        "Sanchez. The copy is that of vincentarelbundock/Rdatasets; the package's licence applies.",
    ),
    "dog": _DataSet(
        _files(_DOG, "label.csv", "truth.csv", prefix="dog_"),
        _read_dog,
        "Crowd workers' votes on dog breeds, from Zhou, Platt, Basu and Mao, 'Learning from the "
        "Wisdom of Crowds by Minimax Entropy', NIPS 2012. The copy is that of "
        "yuan-li/truth-inference-at-scale; the data state no licence.",
    ),
    "music": _DataSet(
        _files(_MUSIC, "music_genre_mturk.csv", "music_genre_gold.csv", "music_genre_test.csv"),
        _read_music,
        "Crowd workers' votes on the GTZAN songs of Tzanetakis and Cook (2002), collected by "
        "Rodrigues, Pereira and Ribeiro (2013). The copy is that of "
        "shahanaibrahimosu/end-to-end-crowdsourcing, which states no licence.",
    ),
    "tennessee_eastman": _DataSet(
        _files(_PLANT, "d00.dat", "d00_te.dat", "d05_te.dat"),
        _read_plant,
        "The simulated chemical plant of Downs and Vogel (1993), as run by Russell, Chiang and "
        "Braatz (2000). The copy is that of camaramm/tennessee-eastman-profBraatz, under the "
        "University of Illinois licence given there.",
    ),
}


def fetch(
    name: str, *, source: Folder = None, data_home: Folder = None, progressbar: bool = True
) -> Bunch:
    """Load the public data of one of the manual's guides, downloading it the first time.

    The files come from fixed commits on GitHub, and their SHA-256 checksums are verified on every
    call. It needs pandas, and downloading needs pooch.

    Parameters
    ----------
    name : {"credit", "dog", "music", "tennessee_eastman"}
        Which data set. Its tables are:

        - "credit": `table`, 4,454 loan applications with numbers, categories and holes.
        - "dog": `votes`, with the columns item, voter and label, and `truth`, indexed by item.
        - "music": `votes`; `X` and `truth` of its 700 songs; `X_test` and `truth_test` of 300
          more.
        - "tennessee_eastman": `train` and `normal`, two runs of a simulated plant with 52
          variables, and `faulty`, in which fault 5 begins at row 160.
    source, data_home, progressbar
        As in `fetch_ldl`: a folder or mirror that has the files, the folder that keeps downloads,
        and whether they show their progress.

    Returns
    -------
    Bunch
        The pandas tables as attributes, and `credit`, which says whose work they are.

    Raises
    ------
    OSError
        If a download fails, a local file is missing, or a checksum is wrong.
    """
    data_set = DATA_SETS.get(str(name).lower().replace("-", "_"))
    if data_set is None:
        raise ValueError(
            f"Unknown data set {name!r}. The names are {list(DATA_SETS)}; fetch_ldl has the sets "
            "of label distributions."
        )
    pandas = require("pandas", "fetch")
    paths = [local_copy(file, source, data_home, progressbar) for file in data_set.files]
    return Bunch(**data_set.read(pandas, *paths), credit=data_set.credit)
