"""The one SVM that every reducer feeds. Backend are precomputed, so the values of C share them."""

import numpy as np
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.svm import SVC

from ..runner.cells import Record

C_GRID = [1, 10, 100]
Split = tuple[np.ndarray, np.ndarray]


def _kernels(Z: np.ndarray, split: Split, linear: bool) -> tuple[np.ndarray, np.ndarray]:
    train, test = Z[split[0]], Z[split[1]]
    gamma = 1 / max(train.var(axis=0).sum(), 1e-12)  # gamma="scale", on centred features
    if linear:
        return gamma * train @ train.T, gamma * test @ train.T
    return _rbf(train, train, gamma), _rbf(test, train, gamma)


def _rbf(A: np.ndarray, B: np.ndarray, gamma: float) -> np.ndarray:
    # One product gives -gamma |a - b|^2; single precision is what libsvm caches kernels in.
    left = np.column_stack([2 * A, -np.sum(A**2, axis=1), -np.ones(len(A))])
    right = np.column_stack([B, np.ones(len(B)), np.sum(B**2, axis=1)])
    K = (gamma * left).astype(np.float32) @ right.astype(np.float32).T
    return np.exp(K, out=K).astype(float)


def accuracy_by_c(Z: np.ndarray, y: np.ndarray, split: Split, linear: bool) -> list[float]:
    K, K_test = _kernels(Z, split, linear)
    models = (SVC(C=C, kernel="precomputed").fit(K, y[split[0]]) for C in C_GRID)
    return [np.mean(model.predict(K_test) == y[split[1]]) for model in models]


def held_out_scores(Z: np.ndarray, y: np.ndarray, split: Split, linear: bool, C: float) -> Record:
    K, K_test = _kernels(Z, split, linear)
    model = SVC(C=C, kernel="precomputed").fit(K, y[split[0]])
    truth, predicted = y[split[1]], model.predict(K_test)
    scores = {"accuracy": np.mean(predicted == truth)}
    if len(model.classes_) == 2:
        scores["specificity"], scores["sensitivity"] = recall_score(truth, predicted, average=None)
        scores["auc"] = roc_auc_score(truth, model.decision_function(K_test))
    return scores
