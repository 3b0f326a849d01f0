"""Spectral clustering of digits with corrupted images, on RGDR's affinities and on PCA's."""

import numpy as np
from sklearn.cluster import SpectralClustering
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from steadfit import RGDR

X, y = load_digits(return_X_y=True)
rng = np.random.default_rng(0)
corrupted = rng.random(len(X)) < 0.2
X = X + corrupted[:, None] * (rng.random(X.shape) < 0.2) * rng.normal(0, 100, X.shape)

plain = kneighbors_graph(PCA(13, random_state=0).fit_transform(X), 10, include_self=True)
affinities = {
    # Not graph_ itself, which falls into pieces among the corrupted images.
    "RGDR's affinity_matrix()": RGDR(13).fit(X).affinity_matrix(),
    "The 10 nearest after PCA": (plain + plain.T) / 2,
}
clustering = SpectralClustering(
    10, affinity="precomputed", assign_labels="cluster_qr", random_state=0
)
print("Agreement with the true digit (adjusted Rand index), on the intact images")
for name, affinity in affinities.items():
    clusters = clustering.fit_predict(affinity)
    print(f"{name}: {adjusted_rand_score(y[~corrupted], clusters[~corrupted]):.3f}")
