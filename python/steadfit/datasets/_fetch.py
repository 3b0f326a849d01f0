"""The public label-distribution data sets: where they are, and their checksums."""

from __future__ import annotations

import os

from steadfit._typing import Array
from steadfit.datasets._download import PublicFile, local_copy
from steadfit.datasets._matlab import load_mat

_PYLDL = "SpriteMisaka/PyLDL/082937638e075b35d349a2e69e36219d52512dc8"
_LDL_LRR = "yunan-ML/LDL-LRR/21d70d9afd5e064f2fa38dd8e0e27834242466e6"
_SHA256 = {
    "M2B": "75d4fe5340eb120a9ce29eed9174711c8a5f093d9ae3b410bcbff9865e5868f6",
    "Movie": "5c8629905fdf18640410d43b30f1a84c17473df38e48f279f5a2af11019a1bac",
    "Natural_Scene": "a0398a8277cae4fa80415763e92ab973d531ac2a8048264d243cbe8103dfd65a",
    "SBU_3DFE": "59dec80525aaa859b8400a92e5b94e54b405ce6ed60bfad9ec95e58964e84707",
    "SCUT_FBP": "2851c11a0b98ad84483784230b597eca81108583b60ed3cc8674816ab48c03de",
    "SJAFFE": "bdd53fb033a275b39b8fd873809cd69f3cee13234f5aa472aea0f5ad73b8a04b",
    "Yeast_alpha": "8b7f7788371326776299407785a5520cd05b194f57cf3babdeb21fe3d4281167",
    "Yeast_cdc": "c59015213b54a93d1142c2dda0cf4907b5672d25d3343abc8b34f1cf8ce7ccc9",
    "Yeast_cold": "7b1f599ec4791052f9549c62cc6c8677af3e982a9f4bddb298c2bb2694811f21",
    "Yeast_diau": "adb77a20d5d84ea0e28bfa5c99ba094e9ba950b0d0e65bfb24551badfb8ce1ac",
    "Yeast_dtt": "26ecc88e892f5964140ff144d372d15c83112f10e781c8ed497458b9286e1f1a",
    "Yeast_elu": "d78808326a3e80ada817e1fb77308a4561a23176843a216f458e77e0e2a8937f",
    "Yeast_heat": "6d55eccc10c97969542c5acc58194e34fe046557f876fc1ae3cd3f7a46159c94",
    "Yeast_spo": "5a0bf3c55f268b24ff8b846a135befe2bc25ed085a46fc1c4b7f4c1f4c8ff16f",
    "Yeast_spo5": "24e55ad6a9e68fcf80880e526c617ef44bd496022b99e49e397356e6b5e520ad",
    "Yeast_spoem": "925259095ffe88269661e39fdeea39e558954356817b0480d777a98bbc917ca1",
}


def ldl_file(name: str) -> PublicFile:
    if name == "Natural_Scene":
        return PublicFile(f"{name}.mat", f"{_LDL_LRR}/datasets/ns.mat", _SHA256[name])
    return PublicFile(f"{name}.mat", f"{_PYLDL}/datasets/{name}.mat", _SHA256[name])


def get_ldl_names() -> list[str]:
    """List the names that `fetch_ldl` takes.

    Returns
    -------
    list of str
        The 16 names, sorted.
    """
    return sorted(_SHA256)


def fetch_ldl(
    name: str,
    *,
    source: str | os.PathLike[str] | None = None,
    data_home: str | os.PathLike[str] | None = None,
    progressbar: bool = True,
) -> tuple[Array, Array]:
    """Load a public label-distribution data set, downloading it the first time.

    The file's SHA-256 checksum is verified on every call. Downloading needs pooch.

    Parameters
    ----------
    name : str
        One of `get_ldl_names`, such as "SJAFFE" or "Yeast_alpha". Letter case does not matter.
    source : str or path-like, default=None
        A local folder, or the http(s) address of one, that holds ``<name>.mat``. A local folder is
        only read. None means fixed commits of the GitHub repositories SpriteMisaka/PyLDL and, for
        Natural_Scene, yunan-ML/LDL-LRR.
    data_home : str or path-like, default=None
        The folder that keeps downloads. None means the environment variable ``STEADFIT_DATA``, or
        else ``steadfit`` in the user's cache folder.
    progressbar : bool, default=True
        Whether a download shows its progress, which needs tqdm.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The features.
    D : ndarray of shape (n_samples, n_labels)
        The label distributions.

    Raises
    ------
    OSError
        If the download fails, a local file is missing, or the checksum is wrong.
    """
    known = {key.lower(): key for key in _SHA256}
    spelling = str(name).lower().replace("-", "_")
    if spelling not in known:
        raise ValueError(f"Unknown data set {name!r}. The names are {get_ldl_names()}.")
    return load_mat(local_copy(ldl_file(known[spelling]), source, data_home, progressbar))
